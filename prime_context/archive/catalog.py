"""The conversations under one home: where each ran, whose child it is, and what went wrong with its archive."""

import json
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from prime_context.archive.journal import FORMAT, LOCK_SECONDS, Archive, Header, folder_name
from prime_context.prompt import TOOL
from prime_context.wire.records import Json

ABOUT = "about.json"


@dataclass(frozen=True, slots=True)
class Conversation:
    """Read from a small file beside the journal, so that finding one among thousands reads no journal."""

    id: str
    cwd: str
    parent: str | None
    folder: Path
    used: float
    """When its journal was last added to."""


def folder_of(home: Path, conversation_id: str) -> Path:
    return home / "sessions" / folder_name(conversation_id)


def read_about(folder: Path) -> Conversation | None:
    try:
        about = json.loads((folder / ABOUT).read_bytes())
        return Conversation(about["conversation"], about["cwd"], about["parent"], folder, last_used(folder))
    except (OSError, ValueError, KeyError, TypeError):
        return None


def write_about(folder: Path, conversation_id: str, cwd: Path, parent: str | None) -> None:
    about = {"format": FORMAT, "conversation": conversation_id, "cwd": str(cwd), "parent": parent}
    _replace(folder / ABOUT, about)


def _replace(path: Path, data: Json) -> None:
    draft = path.with_suffix(".new")
    draft.touch(mode=0o600)
    draft.write_text(json.dumps(data))
    draft.replace(path)


def last_used(folder: Path) -> float:
    journal = folder / "journal.jsonl"
    return (journal if journal.exists() else folder).stat().st_mtime


def folders(home: Path) -> list[Path]:
    return [path for path in (home / "sessions").glob("*") if path.is_dir() and not path.is_symlink()]


def conversations(home: Path) -> list[Conversation]:
    """The most recently used first."""
    return sorted(filter(None, map(read_about, folders(home))), key=lambda found: found.used, reverse=True)


def descendants(home: Path, conversation_id: str) -> list[Conversation]:
    everyone, family, found = conversations(home), {conversation_id}, []
    while more := [other for other in everyone if other.parent in family and other.id not in family]:
        family.update(other.id for other in more)
        found += more
    return found


def read_archive(home: Path, conversation_id: str) -> Archive:
    """Another conversation's archive, only to be read. It is empty if there is none."""
    archive = Archive(home, Header(conversation_id, TOOL, ""))
    archive.refresh()
    return archive


def delete(folder: Path) -> int:
    """Delete an archive with its record of faults, and return its size."""
    with FileLock(folder / "lock", timeout=LOCK_SECONDS, mode=0o600):
        size = sum(path.lstat().st_size for path in folder.rglob("*") if path.is_file())
        # A writer that waits for the lock would put a new file in the folder while it is emptied.
        shutil.rmtree(folder.rename(folder.with_name(f"deleted-{uuid.uuid4().hex}")))
    _fault_file(folder).unlink(missing_ok=True)
    return size


def _fault_file(folder: Path) -> Path:
    return folder.parent.parent / "faults" / f"{folder.name}.json"


def faults_on_record(home: Path) -> list[Json]:
    found = []
    for path in sorted((home / "faults").glob("*.json")):
        with suppress(OSError, ValueError):
            found.append(json.loads(path.read_bytes()))
    return found


def forget_faults(home: Path, before: float) -> None:
    for path in (home / "faults").glob("*.json"):
        if path.stat().st_mtime < before:
            path.unlink()


class OwnArchive(Archive):
    """The archive that an engine writes. It counts the faults that the engine carries on after, for `doctor`."""

    def __init__(self, home: Path, header: Header, cwd: Path) -> None:
        super().__init__(home, header)
        self.fault: Json = {"format": FORMAT, "conversation": header.conversation, "cwd": str(cwd), "count": 0}
        self._latest: OSError | None = None
        self._keeper: ExitStack | None = None
        self._kept = False

    def refresh(self) -> None:
        with self._watched():
            super().refresh()

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._watched(), ExitStack() as stack:
            if not self._kept:
                (self._keeper or stack).enter_context(super().writing())
                self._kept = self._keeper is not None
            yield

    @contextmanager
    def keeping_lock(self) -> Iterator[None]:
        """Once `writing` has taken the lock, keep it to the end of this block. Taking it again would be slow."""
        try:
            with ExitStack() as self._keeper:
                yield
        finally:
            self._keeper, self._kept = None, False

    @contextmanager
    def _watched(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error is not self._latest:
                self._latest = error
                self._report(error)
            raise

    def _report(self, error: OSError) -> None:
        when = time.strftime("%Y-%m-%d %H:%M")
        self.fault |= {"count": self.fault["count"] + 1, "time": when, "error": str(error)}
        # Outside the conversation's folder, which may be the very thing that cannot be written.
        with suppress(OSError):
            path = _fault_file(self.folder)
            path.parent.mkdir(mode=0o700, exist_ok=True)
            _replace(path, self.fault)

    def take_over(self, parent: Path, kinds: tuple[str, ...]) -> None:
        """Copy a folder's observations and these kinds of notes, so that a fork outlasts its parent's archive."""
        with (parent / self._journal.name).open("rb") as journal:
            lines = journal.readlines()[1:]
        for path in parent.glob("obs_*"):
            target = self.folder / path.name
            target.unlink(missing_ok=True)
            try:
                os.link(path, target)
            except OSError:
                shutil.copy(path, target)
        for line in lines:
            with suppress(ValueError):
                if (record := json.loads(line)).get("note") in (None, *kinds):
                    self._append(record)
