"""A conversation's folder: one plain file per output, and an append-only journal. docs/engine.md has the format."""

import hashlib
import json
import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Literal, NamedTuple

from filelock import FileLock

from prime_context.archive.output import BLOCK, ArchivedOutput, encode, encoded_blocks
from prime_context.intents import Kind
from prime_context.wire.records import Image, Json, Tool, ToolResult

log = logging.getLogger(__name__)

FORMAT = 1
LOCK_SECONDS = 10
ARGUMENTS = -1

ViewKind = Literal["whole", "thinned", "delta", "repeat", "capsule"]


class ArchiveError(OSError):
    """A journal that this release must not read or add to."""


@dataclass(frozen=True, slots=True)
class Header:
    """What is fixed when a conversation begins."""

    conversation: str
    tool: Tool
    policy: str


class Source(NamedTuple):
    """Something earlier in the request that a view points to."""

    distance: int
    """How many results earlier its observation stands."""
    number: int
    edition: int
    """Which view of that observation is meant, or ARGUMENTS for its call."""


@dataclass(frozen=True, slots=True)
class Observation:
    """An archived result and one view of it. It gets a new view only if a request lacks text that the old one cites."""

    number: int
    call_id: str
    size: int
    lines: int
    complete: bool = False
    """Whether the host handed over the output uncut. `size` and `lines` then measure that."""
    key: str = ""
    """Finds the result in later requests. Empty while a complete output waits for its result."""
    call: str = ""
    """The tool's name and the start of its arguments."""
    intent: Kind = "other"
    resources: tuple[str, ...] = ()
    revision: int = 0
    """How many calls had changed the workspace by then, this one included."""
    failed: bool = False
    diagnostics: tuple[str, ...] = ()
    """The last few distinct failures of a validation or a failed call."""
    images: tuple[str, ...] = ()
    """The media type of each."""
    edition: int = 0
    """Which of its views this is. The fields above hold for all of them."""
    view: str | None = None
    """What the model is shown, or None for the text as it came."""
    view_kind: ViewKind = "whole"
    sources: tuple[Source, ...] = ()
    thinned: bool = False
    """Whether most line numbers were dropped."""
    image_note: str = ""
    """What stands in place of the images, if anything does."""
    place: int | None = None
    """If the view shows an image, how many results stand before it. When that changes, the prefix was rebuilt."""

    @property
    def id(self) -> str:
        return f"obs_{self.number}"

    def next_edition(self) -> "Observation":
        """The same result, with no view yet."""
        facts: Json = {name: getattr(self, name) for name in FIELDS[: FIELDS.index("edition")]}
        return Observation(**facts, edition=self.edition + 1)


FIELDS = [field.name for field in fields(Observation)]


def folder_name(conversation_id: str) -> str:
    """The id itself if it is a safe name on any file system, case-blind ones included; else a digest."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,99}", conversation_id):
        return conversation_id
    return f"_{hashlib.sha256(encode(conversation_id)).hexdigest()}"


def _file_name(number: int, complete: bool) -> str:
    return f"obs_{number}.{'raw' if complete else 'txt'}"


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


class Archive:
    """Nothing touches the disk before `refresh` or `writing`. Every fault is an `OSError`."""

    def __init__(self, home: Path, header: Header) -> None:
        self.header = header
        """The given header, until the journal turns out to have one."""
        self.folder = home / "sessions" / folder_name(header.conversation)
        self.observations: dict[int, Observation] = {}
        self.waiting: dict[int, Observation] = {}
        """Complete outputs whose result has not been in a request yet, oldest first."""
        self.notes: defaultdict[str, list[Json]] = defaultdict(list)
        """By kind, what else has been recorded, oldest first."""
        self.revision = 0
        """How many calls have changed the workspace. A branch does not undo changes, so it only grows."""
        self._by_key: dict[str, list[Observation]] = {}
        self._journal = self.folder / "journal.jsonl"
        self._lock = FileLock(self.folder / "lock", timeout=LOCK_SECONDS, mode=0o600)
        self._loaded = 0

    def refresh(self) -> None:
        """Take in what the journal has gained, from this process or another."""
        try:
            size = os.stat(self._journal).st_size
        except (FileNotFoundError, NotADirectoryError):
            size = 0
        if size < self._loaded:
            # The user has deleted the archive under a running conversation.
            self._loaded = 0
        if size == self._loaded:
            return
        with self._journal.open("rb") as journal:
            journal.seek(self._loaded)
            for line in journal:
                if not line.endswith(b"\n"):
                    break
                self._load(line)

    def _load(self, line: bytes) -> None:
        if self._loaded:
            self._load_observation(line)
        else:
            self._load_header(line)
        self._loaded += len(line)

    def _load_header(self, line: bytes) -> None:
        try:
            record = json.loads(line)
            if record["format"] != FORMAT:
                raise ArchiveError(f"{self._journal} has format {record['format']}; upgrade to open it")
            self.header = Header(record["conversation"], Tool(**record["tool"]), record["policy"])
        except (ValueError, KeyError, TypeError) as error:
            raise ArchiveError(f"{self._journal} has a damaged first line") from error

    def _load_observation(self, line: bytes) -> None:
        try:
            record = json.loads(line)
            if "note" in record:
                self.notes[record["note"]].append(record["data"])
                return
            record["sources"] = [Source(*source) for source in record.get("sources", ())]
            known = ((name, record[name]) for name in FIELDS if name in record)
            values: Json = {name: tuple(value) if isinstance(value, list) else value for name, value in known}
            observation = Observation(**values)
        except (ValueError, TypeError, KeyError):
            log.warning("Skipped a damaged line of %s", self._journal)
            return
        self.observations[observation.number] = observation
        self.revision = max(self.revision, observation.revision)
        if observation.key:
            earlier = self._by_key.get(observation.key, [])[: observation.edition]
            self._by_key[observation.key] = [*earlier, observation]
            self.waiting.pop(observation.number, None)
        else:
            self.waiting[observation.number] = observation

    def find(self, key: str, result: ToolResult) -> list[Observation]:
        """The observation of a result, in each edition. The key only locates it; its bytes decide."""
        self.refresh()
        if not (editions := self._by_key.get(key)):
            return []
        try:
            with self._path(editions[0].number, complete=False).open("rb") as file:
                same = all(file.read(len(block)) == block for block in encoded_blocks(result.text)) and not file.read(1)
            return editions if same and self.images(editions[0]) == result.images else []
        except FileNotFoundError:
            return []

    def images(self, observation: Observation) -> tuple[Image, ...]:
        files = (self._image_path(observation.number, at) for at in range(len(observation.images)))
        return tuple(
            map(Image, observation.images, (file.read_bytes().decode("utf-8", "surrogatepass") for file in files))
        )

    def _image_path(self, number: int, at: int) -> Path:
        return self.folder / f"obs_{number}.{at + 1}.b64"

    def output(self, observation: Observation) -> ArchivedOutput:
        path = self._path(observation.number, observation.complete)
        return ArchivedOutput(path, observation.size, observation.lines, binary=observation.complete)

    def may_hold(self, observation: Observation, needle: bytes) -> bool:
        """Most outputs are small and have no match, and a `Path` or a buffered file costs more than searching one."""
        if observation.size > BLOCK:
            return True
        file = os.open(f"{self.folder}/{_file_name(observation.number, observation.complete)}", os.O_RDONLY)
        try:
            return needle in os.read(file, observation.size)
        finally:
            os.close(file)

    def _path(self, number: int, complete: bool) -> Path:
        return self.folder / _file_name(number, complete)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the folder's lock, creating the archive if need be. The methods below need it."""
        if not self.folder.is_dir():
            for folder in (self.folder.parent.parent, self.folder.parent, self.folder):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._lock:
            self.refresh()
            if not self._loaded:
                self.folder.chmod(0o700)
                self._append({"format": FORMAT, **asdict(self.header)})
            yield

    def next_number(self) -> int:
        number = len(self.observations) + 1
        # A file without a record may be all that is left of a damaged journal line.
        while number in self.observations or any(self._path(number, kind).exists() for kind in (False, True)):
            number += 1
        return number

    def store(self, number: int, blocks: Iterable[bytes], *, complete: bool) -> tuple[int, int]:
        """Write an output's file and return its size and number of lines."""
        path = self._path(number, complete)
        size, ends, unfinished = 0, 0, False
        try:
            with open(path, "wb", opener=_private) as file:
                for block in filter(None, blocks):
                    size += file.write(block)
                    ends += block.count(b"\n")
                    unfinished = not block.endswith(b"\n")
        except OSError:
            # On a full disk, half an output would only keep it full.
            path.unlink(missing_ok=True)
            raise
        return size, ends + unfinished

    def store_images(self, number: int, images: Iterable[Image]) -> None:
        for at, image in enumerate(images):
            with open(self._image_path(number, at), "wb", opener=_private) as file:
                file.write(encode(image.data))

    def record(self, observation: Observation) -> None:
        self._append({name: getattr(observation, name) for name in FIELDS})

    def note(self, kind: str, data: Json) -> None:
        self._append({"note": kind, "data": data})

    def _append(self, record: Json) -> None:
        line = encode(json.dumps(record, ensure_ascii=False) + "\n")
        with open(self._journal, "ab", opener=_private) as journal:
            if journal.tell() > self._loaded:
                # A crash or a full disk left the last line unfinished.
                journal.truncate(self._loaded)
            journal.write(line)
        self._load(line)
