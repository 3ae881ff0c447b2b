"""What a log's own usage tells: the size of what the log leaves out, and whether the replay counts as it does."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from prime_context.wire.logs.calls import Call
from prime_context.wire.prefix import common_length
from prime_context.wire.records import Message

TOLERANCE = 0.15
"""How far the replay's count of prompt tokens may be from the provider's."""
JUMP, VOCABULARY_SPREAD = 0.1, 0.5
"""A count jumps when it misses the expected one by this share of the prompt, plus this share of the new text."""


@dataclass(slots=True)
class UsageCheck:
    """Prompt tokens, over the calls that have a usage."""

    calls: int = 0
    tokens: int = 0
    provider_tokens: int = 0

    def __add__(self, other: "UsageCheck") -> "UsageCheck":
        return UsageCheck(
            self.calls + other.calls, self.tokens + other.tokens, self.provider_tokens + other.provider_tokens
        )

    @property
    def agrees(self) -> bool:
        return abs(self.tokens - self.provider_tokens) <= TOLERANCE * self.provider_tokens


def unlogged_tokens(calls: Sequence[Call], size: Callable[[Message], int]) -> list[int]:
    """For each call, the part of its prompt that the log lacks, such as the system prompt and the tools."""
    sized = dict(_sizings(calls, size))
    unlogged = next(iter(sized.values()), 0)
    return [unlogged := sized.get(at, unlogged) for at in range(len(calls))]


def _sizings(calls: Sequence[Call], size: Callable[[Message], int]) -> Iterator[tuple[int, int]]:
    """The calls at which the unlogged part is sized: the first, one whose history was rewritten, and one at a jump.

    A slow drift is not followed. It comes from the vocabulary or from a misread log, and the check must see it.
    """
    before: list[Message] = []
    logged, last_gap = 0, None
    for at, call in enumerate(calls):
        if not call.counted:
            continue
        request = call.request
        kept = common_length(before, request)
        added = sum(map(size, request[kept:]))
        logged += added - sum(map(size, before[kept:]))
        prompt = call.counted // call.rounds
        gap = prompt - logged
        if last_gap is None or kept < len(before) or abs(gap - last_gap) > JUMP * prompt + VOCABULARY_SPREAD * added:
            yield at, max(0, gap)
        before, last_gap = request, gap
