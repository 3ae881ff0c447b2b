"""What an attempt's folder holds for a reader: its conversation, its work and its first request."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from reports.data.schema import AttemptKey, CallRow
from reports.data.turns import Turn


@dataclass(frozen=True)
class WorkFile:
    """A deliverable, or one file's part of a patch."""

    name: str
    summary: str
    """Its size, or the lines added and removed."""
    text: str = ""
    note: str = ""
    """Why `text` is not the whole of it."""


@dataclass(frozen=True)
class Files:
    listed: list[WorkFile]
    more: int
    """Files that there was no room to list."""


@dataclass(frozen=True)
class Evidence:
    """A part is None if it was not kept, and a sentence if it cannot be read."""

    turns: list[Turn] | str | None = None
    patch: Files | str | None = None
    deliverables: Files | str | None = None
    request: dict[str, str] | str | None = None
    """The text of each part of the first request, by name."""


EvidenceOf = Callable[[AttemptKey, Sequence[CallRow]], Evidence]
