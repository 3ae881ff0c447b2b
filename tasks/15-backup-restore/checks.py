"""Surveys and restores hidden vaults, alone and pooled."""

import shlex
from datetime import datetime, timedelta, timezone

from server import within

from fixture import Night, Truth
from kit import Case, check, edge_check, equal, expect, same_rows, scenario

OFFICE, BOTH = ("office",), ("office", "offsite")
CONTENT, METADATA = ["kind", "content"], ["mode", "mtime"]
LIST = "find . -mindepth 1 -printf '%y\\t%m\\t%Ts\\t%l\\t%P\\0'"


class Pool:
    """What can be had from some of the vaults."""

    def __init__(self, truth: Truth, names: tuple[str, ...]) -> None:
        vaults = [truth.vaults[name] for name in names]
        self.arguments = " ".join(f"inputs/vaults/{name}" for name in names)
        self.present = {name for vault in vaults for name in vault.present}
        self.manifests = {name for vault in vaults for name in vault.manifests}
        pieces = [piece for vault in vaults for piece in vault.pieces]
        self.content: set[str] = set()
        while more := {digest for digest, base in pieces if not base or base in self.content} - self.content:
            self.content |= more

    def status(self, night: Night, only: str = "") -> str:
        if not night.chain <= self.manifests:
            return "broken-chain" if night.id in self.manifests else "no-manifest"
        files = [node[3] for path, node in night.tree.items() if node[0] == "f" and (not only or within(path, only))]
        missing = sum(digest not in self.content for digest in files)
        return f"missing-data {missing}" if missing else "ok"


@scenario
def usual() -> Case:
    """One container serves all the main checks, since each restore has a folder of its own."""
    return Case()


def survey(case: Case, vaults: tuple[str, ...]) -> None:
    pool = Pool(case.truth, vaults)
    case.run(f"python restore.py survey {pool.arguments} >survey.txt")
    lines = case.text("survey.txt").splitlines()
    got = [{"set": line.partition(" ")[0], "status": line.partition(" ")[2]} for line in lines]
    nights = sorted((night for night in case.truth.nights if night.id in pool.present), key=lambda night: night.id)
    expected = [{"set": night.id, "status": pool.status(night)} for night in nights]
    same_rows(got, expected, f"survey of {' and '.join(vaults)}", "set", ordered=True)


def command(at: int, folder: str, pool: Pool, only: str = "") -> str:
    when = datetime.fromtimestamp(at, timezone(timedelta(hours=-5 * (at % 2)))).isoformat().replace("+00:00", "Z")
    part = f"--only {shlex.quote(only)} " if only else ""
    return f"python restore.py restore --at {when} --to {folder} {part}{pool.arguments}"


def row(path: str, kind: str, mode: int, mtime: int, content: str) -> dict[str, object]:
    kept = {"mode": None if kind == "l" else f"{mode:o}", "mtime": mtime if kind == "f" else None}
    return {"path": path, "kind": kind, "content": content, **kept}


def listing(case: Case, folder: str) -> list[dict[str, object]]:
    sums = case.shell(f"cd {folder} && find . -type f -exec sha256sum -z {{}} +").stdout.split("\0")[:-1]
    digests = {line[68:]: line[:64] for line in sums}
    entries = (line.split("\t") for line in case.shell(f"cd {folder} && {LIST}").stdout.split("\0")[:-1])
    return [row(path, kind, int(mode, 8), int(at), digests.get(path, to)) for kind, mode, at, to, path in entries]


def restore(case: Case, at: int, columns: list[str], vaults: tuple[str, ...] = OFFICE, only: str = "") -> None:
    pool = Pool(case.truth, vaults)
    candidates = [night for night in case.truth.nights if night.taken <= at and (not only or only in night.tree)]
    night = [night for night in candidates if pool.status(night, only) == "ok"][-1]
    scratch = case.shell("mktemp -d -p .").stdout.strip()
    # Half the time the folder is there already, and empty.
    folder = scratch if at % 4 < 2 else f"{scratch}/restored"
    line = command(at, folder, pool, only)
    equal(case.run(line).stdout.strip(), night.id, f"set chosen by `{line}`")
    tree = {path: node for path, node in night.tree.items() if not only or within(path, only) or within(only, path)}
    same_rows(listing(case, folder), [row(path, *tree[path]) for path in tree], f"set {night.id}", "path", columns)


def taken(case: Case, night: int) -> int:
    return int(case.truth.nights[night].taken)


@check
def survey_finds_damage() -> None:
    survey(usual(), OFFICE)


@check
def trees_restored() -> None:
    case = usual()
    for night in (7, 14, 20, 31):
        restore(case, taken(case, night) + 600, CONTENT)


@check
def modes_and_times() -> None:
    case = usual()
    for night in (13, 20):
        restore(case, taken(case, night) + 600, METADATA)


@check
def choice_of_set() -> None:
    case = usual()
    for at in (taken(case, 13), taken(case, 13) - 1, taken(case, 23), taken(case, 36)):
        restore(case, at, CONTENT)
    for only in ("clients/north", "var/ledger.db", "jobs/J1"):
        restore(case, taken(case, 34), CONTENT + METADATA, only=only)

    pool = Pool(case.truth, OFFICE)
    for line in (command(taken(case, 0) - 1, "none", pool), command(taken(case, 30), "none", pool, "clients/nor")):
        case.run(line, status=4)
        expect(not case.exists("none"), f"`{line}`: expected no folder to be made, got one")
    case.write("busy/.profile", "mine")
    before = listing(case, "busy")
    case.run(command(taken(case, 14), "busy", pool), status=3)
    equal(listing(case, "busy"), before, "a folder that was not empty")


@check
def vaults_pooled() -> None:
    case = usual()
    for vaults in (BOTH, BOTH[::-1]):
        survey(case, vaults)
    for night in (5, 17, 28, 36):
        restore(case, taken(case, night), CONTENT, BOTH)


@edge_check
def path_changes_type() -> None:
    with Case(edge=True) as case:
        survey(case, BOTH)
        for night in (1, 5, 14, 17, 19, 28):
            restore(case, taken(case, night), CONTENT + METADATA, BOTH)
