"""What a tool call sets out to do."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Kind = Literal["read", "search", "change", "validate", "poll", "other"]

# A call that does several things is known by the first of these.
RANKED: tuple[Kind, ...] = ("validate", "change", "other", "poll", "search", "read")
MAX_RESOURCES = 12
MAX_RESOURCE_LENGTH = 300
MAX_PARSED = 256 * 1024
"""Longer code is not parsed. It is nearly always a file being written."""


@dataclass(frozen=True, slots=True)
class Step:
    """One thing that a call does."""

    kind: Kind
    resources: tuple[str, ...] = ()
    listing: bool = False
    """Whether it is a host's file tool, which numbers lines unasked."""
    written: bool = False
    """Whether it gives a diff or prose, which is read like source."""
    offsets: tuple[int, ...] = ()
    """Where a file tool's arguments tell it to begin. Hosts count from 0 or from 1."""
    numbers_lines: bool = False
    """Whether it is a command that prints line numbers, such as `nl` or `grep -n`."""

    def may_list_from(self, first: int) -> bool:
        """Whether a listing by this step could begin at that line. An edit shows the lines around its change."""
        asked = first == 1 or first in self.offsets or first - 1 in self.offsets
        return self.listing and (asked or self.kind == "change")


@dataclass(frozen=True, slots=True)
class Intent:
    steps: tuple[Step, ...]

    @property
    def kind(self) -> Kind:
        return next((kind for kind in RANKED if self.does(kind)), "other")

    @property
    def resources(self) -> tuple[str, ...]:
        """The files that it names, changed ones first."""
        named = (name for kind in RANKED for name in self.touched(kind) if len(name) <= MAX_RESOURCE_LENGTH)
        return tuple(dict.fromkeys(named))[:MAX_RESOURCES]

    @property
    def read_only(self) -> bool:
        """A command that is not known may do anything."""
        return self.kind in ("read", "search", "poll")

    @property
    def numbered(self) -> bool:
        """Whether numbers that begin its lines were asked for, or are data."""
        return not any(step.listing for step in self.steps)

    def does(self, kind: Kind) -> bool:
        return any(step.kind == kind for step in self.steps)

    def touched(self, kind: Kind) -> Iterable[str]:
        return (name for step in self.steps if step.kind == kind for name in step.resources)
