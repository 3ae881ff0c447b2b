"""Works out how a request follows from the earlier ones: straight on, by compaction, or along another branch."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal

from prime_context.snapshot.timeline import Names, Node, Timeline
from prime_context.snapshot.words import LOOKS_BACK, is_summary
from prime_context.wire.records import Assistant, Message, ToolResult, User

OPENING = 400
"""Characters within which an unknown host's summary is expected to say what it is."""


@dataclass(frozen=True, slots=True)
class Route:
    origin: Node
    """The message that the conversation goes on from."""
    known: int
    """How many messages at the start of the request are on record."""
    rebuilt: Literal["compaction", "branch"] | None = None
    summary: int | None = None
    """The index of a compaction's summary."""
    kept: dict[int, Node] = field(default_factory=dict)
    """By index, the recent messages that a compaction kept, as they were on record."""

    @property
    def news_from(self) -> int:
        """The messages before this index repeat or summarise what is recorded, so they add no facts."""
        return max([*self.kept, -1 if self.summary is None else self.summary]) + 1


def find_route(timeline: Timeline, messages: Sequence[Message], names: Names, branch: str | None) -> Route:
    summarised = timeline.summarised
    known, fork = timeline.known(names.keys)
    moved = branch != timeline.branch and len(timeline.nodes) > 1
    if fork is timeline.head and fork.key and not (fork.continued or moved):
        return Route(fork, known)

    new = [at for at in range(known, len(messages)) if names.marks[at]]
    origin = timeline.trunk if timeline.trunk.key else timeline.head
    if moved:
        # If the host compacted straight after the move, the last result that it kept tells where it went.
        results = {names.marks[at] for at in new if isinstance(messages[at], ToolResult)}
        origin = next((node for node in reversed(timeline.nodes.values()) if node.mark in results), fork)
    kept = _kept(origin, names.marks, new)
    shortened = len(kept) > 1 and not moved

    # If the host has just asked for a summary, this one is new even if an earlier one had the same words.
    opening = not any(isinstance(message, Assistant) for message in messages[:known])
    again = not moved and (summarised or (opening and (shortened or not new)))
    places = range(0 if again else known, len(messages))
    summary = next((at for at in places if isinstance(messages[at], User) and is_summary(messages[at].text)), None)
    if summary is None and new and origin.key and not (moved or shortened):
        starts_over = not fork.key and (branch is not None or _looks_back(messages, new))
        if (starts_over or (summarised and opening)) and isinstance(messages[new[0]], User):
            summary = new[0]
    if summary is not None or shortened:
        return Route(origin, known if summary is None else min(known, summary), "compaction", summary, kept)
    return Route(fork, known, "branch" if fork.key and (fork.continued or moved) else None)


def _looks_back(messages: Sequence[Message], new: list[int]) -> bool:
    """Whether a history that begins anew is more than an edited first message."""
    spoken = any(not isinstance(messages[at], User) for at in new)
    return spoken or bool(LOOKS_BACK.search(messages[new[0]].text, 0, OPENING))


def _kept(origin: Node, marks: Sequence[str], new: list[int]) -> dict[int, Node]:
    """The longest run among the new messages that the history up to `origin` ends with."""
    # Little can have come after it, and a history of identical messages must not take quadratic time.
    ends = [place for place, at in enumerate(new) if marks[at] == origin.mark][-8:]
    runs = (zip(new[end::-1], origin.path(), strict=False) for end in ends)
    return max((dict(takewhile(lambda pair: marks[pair[0]] == pair[1].mark, run)) for run in runs), key=len, default={})
