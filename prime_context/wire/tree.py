"""A transcript of pi, Prime Agent or the built-in agent: a header, then JSON lines linked into a tree.

Only the links and each line's place are held. Entries are read from the file when they are asked for, and come in
the spelling of version 3 whichever version the file has.
"""

import gzip
import json
import sys
import zlib
from array import array
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import IO, cast

from prime_context.wire.content import MALFORMED, WireError
from prime_context.wire.records import Json, Message
from prime_context.wire.session import VERSION, paired, read_entry

MOST_LINE_BYTES = 32 * 2**20
"""A longer line counts as damaged. No provider takes a request that large."""
ROOT = -1


def open_transcript(path: Path) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(path)) if path.suffix == ".gz" else path.open("rb")


def bounded_lines(file: IO[bytes], most: int) -> Iterator[tuple[int, bytes | None]]:
    """Each line and where it starts. One of over `most` bytes is None, and is never held."""
    offset = file.tell()
    while line := file.readline(most + 1):
        size, whole = len(line), len(line) <= most
        while not whole and not line.endswith(b"\n") and (line := file.readline(2**20)):
            size += len(line)
        yield offset, line if whole else None
        offset += size


def parse_entry(line: bytes | None) -> Json | None:
    try:
        entry = json.loads(line or b"")
    except (ValueError, RecursionError):
        return None
    return entry if isinstance(entry, dict) and isinstance(entry.get("type"), str) else None


class Tree:
    """Wherever a leaf is asked for, None means the last entry, which is where a host resumes."""

    def __init__(self, path: Path, opener: Callable[[Path], IO[bytes]] = open_transcript) -> None:
        self.file = path
        self._open = opener
        self.header: Json = {}
        self.damaged: list[int] = []
        """The numbers of the lines that are not entries. What hung from one hangs from the entry before it."""
        self.cut_at: int | None = None
        """Where the last line starts, if a crash cut it short. That is not counted as damage."""
        self._rows: dict[str, int] = {}
        self._ids: list[str] = []
        self._kinds: list[str] = []
        self._parents, self._offsets, self._numbers = array("q"), array("q"), array("q")
        self._before_damage = ROOT
        self._unread = (0, 1)
        self.refresh()
        if not self.header:
            raise WireError(f"{path}: not a transcript: it does not begin with a session header")

    def refresh(self) -> None:
        """Take in what has been appended to the file."""
        try:
            with self._open(self.file) as file:
                self._scan(file)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise WireError(f"{self.file}: {error}") from error

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        return len(self._ids)

    def __contains__(self, key: str) -> bool:
        return key in self._rows

    @property
    def version(self) -> int:
        return int(self.header.get("version", 1))

    @property
    def leaf(self) -> str | None:
        return self._ids[-1] if self._ids else None

    def ids(self, leaf: str | None = None) -> list[str]:
        """The ids from the root to a leaf, or to any other entry."""
        return [self._ids[row] for row in self._path(leaf)]

    def position(self, key: str) -> int:
        """How many entries of the file come before this one."""
        if key not in self._rows:
            raise WireError(f"{self.file} has no entry {key!r}")
        return self._rows[key]

    def branch(self, leaf: str | None = None) -> str:
        """Names a leaf's branch by the entry where it last left the order of the file. The trunk's name is empty."""
        return next((self._ids[row] for row in reversed(self._path(leaf)) if self._parents[row] != row - 1), "")

    def after_results(self, key: str) -> str:
        """This entry or, if it is among a reply's calls and their results, the last of those results."""
        following = takewhile(lambda row: self._parents[row] == row - 1, range(self.position(key) + 1, len(self)))
        for _, entry in self._read(following):
            if isinstance(entry.get("message"), dict) and entry["message"].get("role") == "toolResult":
                key = entry["id"]
            elif entry["type"] != "custom":
                break
        return key

    def entries(self) -> Iterator[Json]:
        """Every entry of every branch, of known type or not, in the order of the file."""
        return (entry for _, entry in self._read(range(len(self))))

    def path(self, leaf: str | None = None, *types: str, after: str | None = None) -> Iterator[Json]:
        """The entries from the root to a leaf: all of them, or those of some types, or those after another."""
        rows = self._path(leaf, ROOT if after is None else self.position(after))
        return (entry for _, entry in self._read(row for row in rows if not types or self._kinds[row] in types))

    def history(
        self, leaf: str | None = None, read: Callable[[Json], Message | None] = read_entry
    ) -> Iterator[tuple[str, Message]]:
        """What the model is sent at a leaf, after its system prompt, each message with its entry's id."""
        return paired(self._messages(self._context(self._path(leaf)), read))

    def _scan(self, file: IO[bytes]) -> None:
        start, first = self._unread
        file.seek(start)
        self.cut_at = None
        for number, (offset, line) in enumerate(bounded_lines(file, MOST_LINE_BYTES), first):
            self._unread = (file.tell(), number + (line is None or line.endswith(b"\n")))
            if line is not None and line.isspace():
                continue
            entry = parse_entry(line)
            if not self.header:
                if not entry or entry["type"] != "session" or not isinstance(entry.get("id"), str):
                    return
                if entry.get("version", 1) not in range(1, VERSION + 1):
                    raise WireError(f"{self.file}: version {entry['version']!r} is unknown; the latest is {VERSION}")
                self.header = entry
            elif entry is None and line and not line.endswith(b"\n"):
                self.cut_at, self._unread = offset, (offset, number)
            elif entry is None or not self._link(entry):
                self.damaged.append(number)
                self._before_damage = len(self) - 1
            else:
                self._kinds.append(sys.intern(entry["type"]))
                self._offsets.append(offset)
                self._numbers.append(number)

    def _link(self, entry: Json) -> bool:
        row, fallback = len(self), self._before_damage
        if self.version == 1:
            key, parent = _old_id(row + 1), row - 1
        elif isinstance(entry.get("id"), str) and isinstance(entry.get("parentId"), str | None):
            # A parent is always an earlier line, so no file can hold a cycle.
            key, parent = entry["id"], self._rows.get(entry["parentId"], fallback) if entry.get("parentId") else ROOT
        else:
            return False
        self._rows[key] = row
        self._ids.append(key)
        self._parents.append(parent)
        return True

    def _path(self, leaf: str | None, after: int = ROOT) -> "array[int]":
        rows, row = array("q"), len(self) - 1 if leaf is None else self.position(leaf)
        while row > after:
            rows.append(row)
            row = self._parents[row]
        return rows[::-1]

    def _context(self, rows: "array[int]") -> "array[int]":
        """The latest compaction, the entries that it kept, and those after it."""
        at = next((at for at in reversed(range(len(rows))) if self._kinds[rows[at]] == "compaction"), None)
        if at is None:
            return rows
        [(_, compaction)] = self._read([rows[at]])
        first = self._rows.get(str(compaction.get("firstKeptEntryId")), ROOT)
        kept = rows[rows.index(first) : at] if first in rows else rows[:0]
        return rows[at : at + 1] + array("q", (r for r in kept if self._kinds[r] != "compaction")) + rows[at + 1 :]

    def _messages(self, rows: "array[int]", read: Callable[[Json], Message | None]) -> Iterator[tuple[str, Message]]:
        edited = self._read(row for row in rows if self._kinds[row] == "context_edit")
        edits = {str(edit.get("targetId")): edit.get("replacement") for _, edit in edited}
        for row, entry in self._read(rows):
            try:
                if entry["id"] in edits:
                    if edits[entry["id"]] is None:
                        continue
                    entry.get("message", entry)["content"] = cast(Json, edits[entry["id"]])["content"]
                message = read(entry)
            except MALFORMED as error:
                raise WireError(f"{self.file}:{self._numbers[row]}: not a transcript entry") from error
            if message:
                yield entry["id"], message

    def _read(self, rows: Iterable[int]) -> Iterator[tuple[int, Json]]:
        with self._open(self.file) as file:
            for row in rows:
                file.seek(self._offsets[row])
                if (entry := parse_entry(file.readline(MOST_LINE_BYTES))) is None:
                    raise WireError(f"{self.file}:{self._numbers[row]}: changed while it was being read")
                parent = self._parents[row]
                entry |= {"id": self._ids[row], "parentId": None if parent == ROOT else self._ids[parent]}
                yield row, _upgrade(entry) if self.version < VERSION else entry


def _old_id(index: int) -> str:
    """Version 1 has no ids. It counts entries, from the header."""
    return f"{index:08x}"


def _upgrade(entry: Json) -> Json:
    if isinstance(entry.get("firstKeptEntryIndex"), int):
        entry["firstKeptEntryId"] = _old_id(entry.pop("firstKeptEntryIndex"))
    if isinstance(entry.get("message"), dict) and entry["message"].get("role") == "hookMessage":
        entry["message"]["role"] = "custom"
    return entry
