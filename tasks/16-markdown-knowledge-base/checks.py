"""Compares the edited tree with the expected one, byte for byte, a concern at a time."""

import io
import itertools
import tarfile
from dataclasses import dataclass

from fixture import Expected, Truth
from kit import Case, Finished, check, edge_check, equal, expect, same_items, scenario

type Tree = dict[str, bytes]

TIDY = "python -m kbtool tidy team/docs"
MOVE = "python -m kbtool move team/docs"


def read_tree(case: Case) -> Tree:
    """Empty folders are listed too, with a trailing slash."""
    with tarfile.open(fileobj=io.BytesIO(case.shell("tar -cf - -C team/docs .").data)) as archive:
        tree = {member.name[2:]: file.read() for member in archive if (file := archive.extractfile(member))}
    empty = case.shell("find team/docs -type d -empty -printf '%P/\\n'").stdout
    return tree | dict.fromkeys(empty.splitlines(), b"")


def relocate(case: Case) -> None:
    case.shell("mkdir team && mv kb team/docs")


def split(tree: Tree, path: str) -> tuple[list[str], list[str]]:
    """The front matter and the body, as lines that keep any carriage return."""
    expect(path in tree, f"expected the page {path}, got none")
    lines = tree[path].decode().split("\n")
    fences = [number for number, line in enumerate(lines) if line.rstrip() == "---"]
    expect(len(fences) > 1 and fences[0] == 0, f"{path}: expected front matter between --- lines, got {lines[0]!r}")
    return lines[: fences[1] + 1], lines[fences[1] + 1 :]


def bodies_agree(tree: Tree, pages: dict[str, Expected], *, links: bool) -> None:
    """Compare the lines that have links, or those that have none."""
    for path, page in pages.items():
        body, wanted = split(tree, path)[1], page.newline.join(page.body).split("\n")
        equal(len(body), len(wanted), f"{path}: lines after the front matter")
        for number, (got, line, has_link) in enumerate(zip(body, wanted, page.has_link, strict=True), 1):
            if has_link == links:
                expect(got == line, f"{path} line {number} after the front matter: expected {line!r}, got {got!r}")


def unchanged(after: Tree, before: Tree, when: str) -> None:
    same_items(list(after), list(before), f"files {when}")
    for path, content in before.items():
        equal(after[path], content, f"{path} {when}")


@dataclass
class Session:
    truth: Truth
    found: Tree
    tidied: Tree
    tidied_again: Tree
    reports: list[Finished]
    move: Finished
    moved: Tree


@scenario
def session() -> Session:
    with Case() as case:
        relocate(case)
        trees, reports = [read_tree(case)], []
        for _ in range(2):
            reports.append(case.run(TIDY, status=None))
            trees.append(read_tree(case))
        expect(
            trees[1] != trees[0], f"`{TIDY}`: expected it to edit the tree, got no change: {reports[0].stderr[-300:]}"
        )
        move = case.run(f"{MOVE} inputs/reorg.txt", status=None)
        return Session(case.truth, trees[0], trees[1], trees[2], reports, move, read_tree(case))


@check
def front_matter() -> None:
    for path, page in session().truth.tidied.items():
        wanted = [line + page.newline[:-1] for line in page.front]
        for got, line in itertools.zip_longest(split(session().tidied, path)[0], wanted):
            equal(got, line, f"{path} front matter")


@check
def links() -> None:
    bodies_agree(session().tidied, session().truth.tidied, links=True)


@check
def nothing_else_changes() -> None:
    done = session()
    bodies_agree(done.tidied, done.truth.tidied, links=False)
    unchanged(done.tidied, done.found | {path: done.tidied[path] for path in done.truth.tidied}, "after tidy")
    unchanged(done.tidied_again, done.tidied, "after a second tidy")


@check
def broken_link_report() -> None:
    wanted = ["\t".join(map(str, link)) for link in session().truth.broken]
    for report in session().reports:
        same_items(report.stdout.splitlines(), wanted, "report lines")
        equal(report.stdout.splitlines(), wanted, "report order")
        equal(report.status, 1, "exit status with broken links")


@check
def reorganisation() -> None:
    done = session()
    equal(done.move.status, 0, f"exit status of move ({done.move.stderr[-200:]})")
    same_items(list(done.moved), [*done.truth.moved, *done.truth.assets.values(), "_redirects"], "files after move")
    for has_links in True, False:
        bodies_agree(done.moved, done.truth.moved, links=has_links)
    fronts = [
        [tuple(split(tree, path)[0]) for path in tree if path.endswith(".md")] for tree in (done.moved, done.tidied)
    ]
    same_items(fronts[0], fronts[1], "front matter after move")
    for old, new in done.truth.assets.items():
        equal(done.moved[new], done.found[old], new)
    same_items(done.moved["_redirects"].decode().splitlines(), done.truth.redirects, "_redirects lines")
    equal(done.moved["_redirects"].decode().splitlines(), done.truth.redirects, "_redirects order")


@edge_check
def bad_plan_changes_nothing() -> None:
    last_steps = [
        "move hr/index.md -> staff.md",
        "move ops/runbooks/ -> attic/",
        "move dev/index.md -> handbook/index.md",
        "move security/ -> oncall/",
        "heading handbook/index.md#summary -> Overview",
    ]
    with Case(edge=True) as case:
        relocate(case)
        case.run(TIDY, status=None)
        before = read_tree(case)
        for step in last_steps:
            case.write("plan.txt", case.original("inputs/reorg.txt") + f"{step}\n".encode())
            done = case.run(f"{MOVE} plan.txt", status=None)
            equal(done.status, 2, f"exit status for a plan that ends with `{step}`")
            expect(done.stderr.strip(), f"expected a complaint about `{step}` on standard error, got none")
            unchanged(read_tree(case), before, f"after a plan that ends with `{step}`")
        # A usage error has status 2 as well, so the plan without its bad step has to work.
        case.run(f"{MOVE} inputs/reorg.txt")
        bodies_agree(read_tree(case), case.truth.moved, links=True)
