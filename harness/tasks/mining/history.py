"""Reads a user's repository.

Git is asked there only where its objects and refs are. The rest happens in a git folder of our own that borrows those
objects, so none of the repository's hooks, filters or other settings apply. No object is written in that folder either,
since git would then touch the borrowed packs.
"""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from harness.errors import BadInput
from harness.tasks.repository.shell import complaint

SUBMODULE = "160000"


@dataclass(frozen=True)
class Commit:
    id: str
    parents: tuple[str, ...]
    date: datetime
    message: str

    @property
    def subject(self) -> str:
        return self.message.strip().partition("\n")[0].strip()


@dataclass(frozen=True)
class Entry:
    mode: str
    id: str


class GitFailed(BadInput):
    pass


class History:
    def __init__(self, repository: Path, scratch: Path) -> None:
        self.repository, self._own = repository.resolve(), scratch / "git"
        (scratch / ".gitconfig").write_text("[safe]\ndirectory = *\n")
        quiet = {"GIT_CONFIG_NOSYSTEM": "1", "GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "LC_ALL": "C"}
        self._environment = {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(scratch), **quiet}
        self.files = lru_cache(16)(self._files)
        self._find()
        self._borrow()

    @classmethod
    @contextlib.contextmanager
    def open(cls, repository: Path) -> Iterator["History"]:
        if not shutil.which("git"):
            raise BadInput("mining needs git; install it")
        if not repository.is_dir():
            raise BadInput(f"{repository} is not a folder; name a git repository on this machine, or clone one first")
        with tempfile.TemporaryDirectory() as scratch:
            yield cls(repository, Path(scratch))

    def _find(self) -> None:
        try:
            self._git_dir = Path(self._ask("rev-parse", "--absolute-git-dir"))
        except GitFailed:
            raise BadInput(f"{self.repository} is not a git repository") from None
        if up := self._ask("rev-parse", "--show-cdup"):
            top = (self.repository / up).resolve()
            raise BadInput(f"{self.repository} is not a git repository, but lies within {top}; name that")
        self._common = self.repository / self._ask("rev-parse", "--git-common-dir")
        try:
            self.head = self._ask("rev-parse", "--verify", "HEAD")
        except GitFailed:
            raise BadInput(f"{self.repository} has no commit yet") from None

    def _borrow(self) -> None:
        hashes = [] if len(self.head) == 40 else ["--object-format=sha256"]
        self._run(["init", "--quiet", "--bare", "--template=", *hashes, str(self._own)])
        (self._own / "objects/info/alternates").write_bytes(os.fsencode(self._common.resolve() / "objects") + b"\n")
        if self.shallow:
            shutil.copyfile(self._common / "shallow", self._own / "shallow")
        with contextlib.suppress(GitFailed):
            (self._own / "packed-refs").write_bytes(os.fsencode(self._ask("show-ref", "--tags") + "\n"))

    @property
    def shallow(self) -> bool:
        return (self._common / "shallow").exists()

    @property
    def dirty(self) -> bool:
        """Whether tracked files differ from the last commit."""
        try:
            shutil.copy2(self._git_dir / "index", self._own / "index")
            self._git("update-ref", "--no-deref", "HEAD", self.head)
            status = ("status", "--porcelain", "--untracked-files=no", "--ignore-submodules")
            return bool(self._git(f"--work-tree={self.repository}", *status))
        except (OSError, GitFailed):
            return False

    def commits(self, *selection: str) -> list[Commit]:
        """Newest first."""
        listed = self._git("log", "-z", "--format=%H %ct %P%n%B", *selection, "--").decode(errors="replace")
        commits = []
        for record in filter(None, listed.split("\0")):
            header, _, message = record.partition("\n")
            own, seconds, *parents = header.split()
            commits.append(Commit(own, tuple(parents), datetime.fromtimestamp(int(seconds), UTC), message))
        return commits

    def changed(self, commit: Commit) -> dict[str, bool]:
        """Each path that differs from the first parent, and whether it is a submodule."""
        fields = self._git("diff-tree", "-r", "-z", "--no-renames", commit.parents[0], commit.id).split(b"\0")
        pairs = zip(fields[0:-1:2], fields[1::2], strict=True)
        return {os.fsdecode(path): SUBMODULE in modes[1:].decode().split() for modes, path in pairs}

    def diff(self, commit: Commit, paths: Sequence[str], context: int) -> str:
        if not paths:
            return ""
        words = ("--literal-pathspecs", "diff-tree", "-p", f"-U{context}", commit.parents[0], commit.id, "--", *paths)
        return self._git(*words).decode(errors="replace")

    def _files(self, commit: str) -> dict[str, Entry]:
        files = {}
        for line in self._git("ls-tree", "-r", "-z", commit).split(b"\0")[:-1]:
            about, _, path = line.partition(b"\t")
            mode, _, own = about.decode().split()
            files[os.fsdecode(path)] = Entry(mode, own)
        return files

    def text(self, commit: str, path: str) -> str:
        """Empty unless it is a regular file."""
        entry = self.files(commit).get(path)
        if not entry or not entry.mode.startswith("100"):
            return ""
        return self._git("cat-file", "blob", entry.id).decode("utf-8-sig", errors="replace")

    def mentions(self, commit: str, text: str) -> bool:
        """Whether any file holds this text, as whole words."""
        return bool(self._git("grep", "-lIFw", "-e", text, commit, "--", ok=(0, 1)))

    def imports(self, commit: str) -> list[tuple[str, str]]:
        """Each Python file's path, with each package that it imports outside any function or condition."""
        found = self._git("grep", "-zoIE", "^(import|from) [A-Za-z0-9_]+", commit, "--", "*.py", ok=(0, 1))
        return re.findall(rf"{commit}:([^\0]*)\0\w+ (\w+)\n", os.fsdecode(found))

    def tag_before(self, commit: str) -> str:
        try:
            return self._git("describe", "--tags", "--abbrev=0", "--match=*[0-9]*", commit).decode().strip()
        except (GitFailed, UnicodeDecodeError):
            return ""

    def pack(self, commits: Sequence[str], packs: Path) -> None:
        """Add to a folder of packs what it lacks of these commits and their files. Their ancestors are left out."""
        held: set[bytes] = set()
        for index in packs.glob("pack-*.idx"):
            held.update(line.split()[1] for line in self._git("show-index", stdin=index.read_bytes()).splitlines())
        listed = self._git("rev-list", "--objects", "--no-walk", "--stdin", stdin="\n".join([*commits, ""]).encode())
        if not (wanted := [line for line in listed.split(b"\n")[:-1] if line.split()[0] not in held]):
            return
        name = self._git("pack-objects", "--quiet", str(self._own / "pack"), stdin=b"\n".join([*wanted, b""]))
        # Git sees a pack only by its index, so that comes last.
        for suffix in ("pack", "idx"):
            file = f"pack-{name.decode().strip()}.{suffix}"
            shutil.copyfile(self._own / file, packs / "partial")
            (packs / "partial").replace(packs / file)

    def _ask(self, *words: str) -> str:
        return os.fsdecode(self._run(["-C", str(self.repository), *words])).rstrip("\n")

    def _git(self, *words: str, stdin: bytes = b"", ok: Sequence[int] = (0,)) -> bytes:
        try:
            return self._run([f"--git-dir={self._own}", *words], stdin, ok)
        except GitFailed:
            if any(self._common.glob("objects/pack/*.promisor")):
                raise GitFailed(f"{self.repository} is a partial clone; clone it again without --filter") from None
            raise

    def _run(self, words: Sequence[str], stdin: bytes = b"", ok: Sequence[int] = (0,)) -> bytes:
        # In a session of its own, or Ctrl-C would end git first and read as a broken repository.
        done = subprocess.run(
            ["git", *words],
            input=stdin,
            capture_output=True,
            cwd=self._own.parent,
            env=self._environment,
            start_new_session=True,
        )
        if done.returncode not in ok:
            raise GitFailed(f"git cannot read {self.repository}: {complaint(done.stderr.decode(errors='replace'))}")
        return done.stdout
