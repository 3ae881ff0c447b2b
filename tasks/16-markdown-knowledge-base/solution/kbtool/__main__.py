import argparse
import sys
from pathlib import Path

from .front import HouseStyle
from .tree import BadStep, Tree


def tidy(tree: Tree) -> int:
    style = HouseStyle()
    for page in tree.pages:
        page.front = style.lines(page.path, page.title, page.fields)
    tree.save()
    for page, link, reason in tree.broken:
        print(page.path, len(page.front) + link.line + 1, reason, link.written, sep="\t")
    return 1 if tree.broken else 0


def move(tree: Tree, plan: Path) -> int:
    for number, line in enumerate(plan.read_text("utf-8").splitlines(), 1):
        if line.strip() and not line.startswith("#"):
            verb, _, rest = line.partition(" ")
            try:
                {"move": tree.move, "heading": tree.rename}[verb](*rest.split(" -> ", 1))
            except BadStep as error:
                print(f"{plan} line {number}: {error}", file=sys.stderr)
                return 2
    tree.redirect()
    tree.save()
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="kbtool")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("tidy").add_argument("kb", type=Path)
    mover = commands.add_parser("move")
    mover.add_argument("kb", type=Path)
    mover.add_argument("plan", type=Path)
    args = parser.parse_args()
    return tidy(Tree(args.kb)) if args.command == "tidy" else move(Tree(args.kb), args.plan)


sys.exit(main())
