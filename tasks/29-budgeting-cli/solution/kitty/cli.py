"""The command line. Each command is one transaction."""

import argparse
import contextlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from kitty import bank, reports, standing, util
from kitty.books import Books, Entry
from kitty.journal import open_home
from kitty.util import money

type Arguments = dict[str, Callable[[str], object]]

FIELDS: Arguments = {"date": util.day, "amount": util.amount, "category": util.plain, "payee": util.plain}
RANGE: Arguments = {"--from": util.day, "--to": util.day}
COMMANDS: dict[str, Arguments] = {
    "add": {**FIELDS, "--note": util.note},
    "edit": {"number": int, **{f"--{name}": kind for name, kind in FIELDS.items()}, "--note": util.note},
    "delete": {"number": int},
    "list": {**RANGE, "--category": util.plain},
    "balance": {"--on": util.day},
    "budget": {"category": util.plain, "amount": util.amount},
    "report": {"month": util.month},
    "standing": {},
    "post": {},
    "import": {"file": Path},
    "split": {"number": int, "share": util.share},
    "recategorise": {"old": util.plain, "new": util.plain, **RANGE},
    "envelopes": {"month": util.month},
}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="kitty")
    parser.add_argument("--home", type=Path, default="data")
    subparsers = parser.add_subparsers(dest="command", required=True)
    commands = {name: subparsers.add_parser(name) for name in COMMANDS}
    for name, arguments in COMMANDS.items():
        for argument, kind in arguments.items():
            commands[name].add_argument(argument, type=kind)
    commands["budget"].add_argument("--from", type=util.month, required=True)
    commands["post"].add_argument("--until", type=util.day, required=True)
    commands["import"].add_argument("--rules", type=Path, required=True)
    commands["split"].add_argument("others", type=util.share, nargs="+")
    commands["envelopes"].add_argument("--plan", type=Path, required=True)
    return parser.parse_args()


def run(books: Books, given: argparse.Namespace) -> Iterator[str]:
    start = vars(given).get("from", "")
    match given.command:
        case "add":
            yield f"added #{books.add(given.date, given.amount, given.category, given.payee, given.note or '')}"
        case "edit":
            entry = books.changeable(given.number)
            typed = [entry.number, given.date, given.amount, given.category, given.payee, given.note]
            books.save(Entry._make(old if new is None else new for old, new in zip(entry, typed, strict=True)))
            yield f"changed #{entry.number}"
        case "delete":
            books.delete(books.changeable(given.number).number)
            yield f"deleted #{given.number}"
        case "list":
            for entry in books.select(start, given.to, given.category):
                yield "\t".join([str(entry.number), entry.day, money(entry.cents), *entry[3:]])
        case "balance":
            yield money(sum(entry.cents for entry in books.select(last=given.on)))
        case "budget":
            books.set_budget(given.category, start, given.amount)
            yield "ok"
        case "report":
            yield from reports.month_report(books, given.month)
        case "standing":
            for order in standing.orders(books):
                yield "\t".join([order.payee, money(order.cents), order.category, order.next_due() or "ended"])
        case "post":
            yield f"posted {standing.post(books, given.until)}"
        case "import":
            yield bank.import_statement(books, given.file, given.rules)
        case "split":
            numbers = books.split(given.number, [given.share, *given.others])
            yield f"split #{given.number} into " + " ".join(f"#{number}" for number in numbers)
        case "recategorise":
            yield f"changed {books.recategorise(given.old, given.new, start, given.to)}"
        case "envelopes":
            yield from reports.envelopes(books, given.month, given.plan)


def main() -> int:
    given = parse()
    try:
        with contextlib.closing(open_home(given.home)) as db, db:
            lines = list(run(Books(db), given))
    except (util.Refusal, OSError, ValueError) as error:
        print(f"kitty: {error}", file=sys.stderr)
        return error.status if isinstance(error, util.Refusal) else util.BAD_INPUT
    sys.stdout.writelines(f"{line}\n" for line in lines)
    return 0
