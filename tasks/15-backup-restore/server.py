"""The file server, night by night."""

import hashlib
import random
from dataclasses import dataclass, replace
from functools import cached_property

WORDS = ["survey", "boundary", "invoice", "drainage", "parcel", "easement", "datum", "revised", "north", "plan", "\n"]
FOLDERS = ["clients", "clients/north", "clients/northgate", "clients/Müller & Söhne", "clients/north/old plans", "site"]


@dataclass(frozen=True)
class Node:
    kind: str
    """As `find` has it: f, d or l."""
    mode: int = 0o777
    mtime: int = 0
    content: bytes = b""
    target: str = ""

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


Tree = dict[str, Node]


def within(path: str, top: str) -> bool:
    return path == top or path.startswith(top + "/")


def without(tree: Tree, top: str) -> Tree:
    return {path: node for path, node in tree.items() if not within(path, top)}


def moved(tree: Tree, old: str, new: str) -> Tree:
    return {new + path.removeprefix(old) if within(path, old) else path: node for path, node in tree.items()}


class Server:
    def __init__(self, rng: random.Random, now: int) -> None:
        self.rng, self.now = rng, now
        self.tree = {path: Node("d", 0o755) for path in [*FOLDERS, "jobs", "var"]}
        self.tree["var/spool"] = Node("d", 0o700)
        for _ in range(120):
            self.add_file(rng.choice(FOLDERS))
        self.tree["site/licence.txt"] = self.file(self.prose(300))
        self.tree["site/.keep"] = self.file(b"")
        self.tree["site/old logo"] = Node("l", target="../art/logo 2009.png")
        self.tree["var/ledger.db"] = self.file(rng.randbytes(40_000))

    def prose(self, words: int) -> bytes:
        return " ".join(self.rng.choices(WORDS, k=words)).encode()

    def file(self, content: bytes) -> Node:
        mode = self.rng.choice([0o644, 0o644, 0o640, 0o600, 0o755, 0o444])
        return Node("f", mode, self.now - self.rng.randint(100, 80_000), content)

    def add_file(self, folder: str) -> None:
        name = self.rng.choice(["plan {}.txt", "notes-{}.md", "fee +10%_{}.txt", "relevé {}.csv"])
        self.tree[f"{folder}/{name.format(self.rng.randrange(10**6))}"] = self.file(
            self.prose(self.rng.randint(30, 700))
        )

    def edit(self, path: str, patch: bytes) -> None:
        content = self.tree[path].content
        place = self.rng.randrange(len(content))
        self.tree[path] = self.file(content[:place] + patch + content[place + self.rng.randint(0, 60) :])

    def work_a_day(self, night: int, now: int) -> tuple[str, str] | None:
        """Returns a directory that was renamed before the day's other changes, and its new name."""
        rng, self.now, renamed = self.rng, now, None
        jobs = [path for path in self.tree if path.startswith("jobs/") and path.count("/") == 1]
        if jobs and night % 3 == 2:
            renamed = (job := rng.choice(jobs)), f"{job} done"
            self.tree = moved(self.tree, *renamed)
        elif len(jobs) > 2 and night % 4 == 0:
            self.tree = without(self.tree, rng.choice(jobs))
        for folder in (f"jobs/J{night}", f"jobs/J{night}/field"):
            self.tree[folder] = Node("d", rng.choice([0o755, 0o750, 0o770]))
            self.add_file(folder)
        papers = [path for path, node in self.tree.items() if node.kind == "f" and path.startswith("clients/")]
        gone, copied, locked, touched, *edited = rng.sample(papers, 8)
        del self.tree[gone]
        self.tree[f"jobs/J{night}/brief.txt"] = self.file(self.tree[copied].content)
        self.tree[locked] = replace(self.tree[locked], mode=0o400)
        self.tree[touched] = replace(self.tree[touched], mtime=now - 50)
        for path in edited:
            self.edit(path, self.prose(20))
        self.add_file(rng.choice(FOLDERS))
        self.tree["clients/north"] = Node("d", rng.choice([0o755, 0o750]))
        self.tree["site/latest job"] = Node("l", target=f"../jobs/J{night}")
        self.tree["var/daybook.log"] = self.tree["var/daybook.bak"] = self.file(rng.randbytes(400).hex().encode())
        self.edit("var/ledger.db", rng.randbytes(300))
        return renamed

    def change_types(self, night: int) -> None:
        """Three paths each go round from directory to link to file, two of them one way and one the other."""
        for name, turn in (("site/a", night), ("site/b", night + 1), ("site/c", -night)):
            self.tree = without(self.tree, name)
            self.tree[name] = [Node("d", 0o755), Node("l", target="../clients"), self.file(self.prose(40))][turn % 3]
            if turn % 3 == 0:
                self.add_file(name)
