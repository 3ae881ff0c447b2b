"""Reads the start of each file that an attempt delivered or patched. It follows no link."""

import codecs
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from reports.data.evidence import Files, WorkFile
from reports.text import plural

PATCH, DELIVERABLES = "changes.patch", "deliverables"
"""Their names in an attempt's folder."""
DELIVERED = [DELIVERABLES, "artifacts", "steps"]
"""Where an attempt's folder has the files of a kit task, of a Harbor task, or of one with several steps."""
MOST_FILES, FILE_BYTES, ALL_BYTES = 200, 50_000, 500_000

_BINARY = "Binary, so it is not shown."
# With renames off, git gives the same path twice.
_DIFF_HEADER = re.compile(rb'diff --git "?a/(.+?)"? "?b/\1"?\r?\n')


class _Room:
    """How much more text may be shown."""

    def __init__(self) -> None:
        self._left = ALL_BYTES

    def show(self, name: str, summary: str, start: bytes, size: int) -> WorkFile:
        if b"\0" in start:
            return WorkFile(name, summary, note=_BINARY)
        start = start[: min(FILE_BYTES, self._left)]
        self._left -= len(start)
        cut = f"{len(start):,} of {size:,} bytes are shown; the run folder holds the rest."
        return WorkFile(name, summary, start.decode(errors="replace"), cut if len(start) < size else "")


def read_deliverables(folder: Path) -> Files:
    paths, room = _walk(folder), _Room()
    listed = [_deliverable(path, path.relative_to(folder).as_posix(), room) for path in islice(paths, MOST_FILES)]
    return Files(listed, sum(1 for _ in paths))


def _walk(folder: Path) -> Iterator[Path]:
    """Everything but real folders, with a folder's own files before those further down."""
    for parent, folders, files in os.walk(folder):
        folders.sort()
        links = [name for name in folders if Path(parent, name).is_symlink()]
        yield from (Path(parent, name) for name in sorted(files + links))


def _deliverable(path: Path, name: str, room: _Room) -> WorkFile:
    if path.is_symlink():
        return WorkFile(name, "link", note=f"A link to {path.readlink()}, which is not followed.")
    if not path.is_file():
        return WorkFile(name, "special", note="Not a regular file, so it is not read.")
    size = path.stat().st_size
    try:
        with path.open("rb") as file:
            return room.show(name, plural(size, "byte"), file.read(FILE_BYTES), size)
    except OSError as error:
        return WorkFile(name, plural(size, "byte"), note=f"It cannot be read: {error.strerror}.")


@dataclass
class _Change:
    """One file's part of a patch."""

    name: str
    start: bytearray = field(default_factory=bytearray)
    size: int = 0
    added: int = 0
    removed: int = 0
    in_hunks: bool = False
    binary: bool = False

    def add(self, line: bytes) -> None:
        self.size += len(line)
        self.start += line[: FILE_BYTES - len(self.start)]
        self.binary |= line.startswith(b"GIT binary patch")
        self.in_hunks |= line.startswith(b"@@")
        if self.in_hunks:
            self.added += line.startswith(b"+")
            self.removed += line.startswith(b"-")

    def shown(self, room: _Room) -> WorkFile:
        if self.binary:
            return WorkFile(self.name, "binary", note=_BINARY)
        return room.show(self.name, f"+{self.added:,} −{self.removed:,}", bytes(self.start), self.size)


def read_patch(path: Path) -> Files:
    changes, room = _changes(path), _Room()
    listed = [change.shown(room) for change in islice(changes, MOST_FILES)]
    return Files(listed, sum(1 for _ in changes))


def _changes(path: Path) -> Iterator[_Change]:
    change = _Change(PATCH)
    with path.open("rb") as file:
        for line in file:
            if line.startswith(b"diff --git "):
                if change.size:
                    yield change
                change = _Change(_patched_path(line))
            change.add(line)
    if change.size:
        yield change


def _patched_path(header: bytes) -> str:
    found = _DIFF_HEADER.fullmatch(header[:20_000])
    # Git writes unusual bytes as C escapes.
    return (
        (codecs.escape_decode(found[1], "replace")[0] if found else header[:200]).decode(errors="replace").rstrip("\n")
    )
