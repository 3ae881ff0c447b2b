"""Decides which conversation a request goes on from.

Twins are conversations that have been the same so far, which is common when a provider counts its call ids. A wrong
match opens another's archive, and no match only begins a new one, so any doubt gives no match.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

from prime_context.proxy.index import DELETED, Index, Point
from prime_context.proxy.marks import Mark, Sender
from prime_context.proxy.summaries import sealed_alias, summaries_in
from prime_context.wire.records import Assistant, Message, System, ToolResult


@dataclass(frozen=True, slots=True)
class Position:
    """Where a request goes on from."""

    conversation: str
    branch: str = ""
    claimed: Point | None = None


def _of_one_conversation(points: Sequence[Point]) -> bool:
    return len({point.conversation for point in points}) == 1 and points[0].conversation != DELETED


@dataclass
class Matcher:
    """For one request."""

    index: Index
    points_at: Callable[[Mark], list[Point]]
    history: Sequence[Message]
    marks: Sequence[Mark]
    sender: Sender

    def by_replies(self, signed: bool) -> Position | None:
        """The conversation that was given the latest reply in the history."""
        first_random = next((at for at, mark in enumerate(self.marks) if mark.alias), len(self.marks))
        places: dict[Point, int] = {}
        for at, message in reversed(list(enumerate(self.history))):
            if isinstance(message, System):
                continue
            points = self.points_at(self.marks[at])
            # An id that two conversations were given only looks random.
            if isinstance(message, Assistant) and at >= first_random and _of_one_conversation(points):
                asked = [point for point in places if point.conversation == points[0].conversation]
                return self._go_on([*asked, *points])
            same = {point: at for point in points if point.is_at(self.marks[at])}
            places |= same
            if same and isinstance(message, Assistant):
                break
        own = {point.conversation for point in places if point.has_account(self.sender)}
        places = {point: at for point, at in places.items() if point.conversation in own} or places
        return self._by_words(places, signed) if places else None

    def _by_words(self, places: dict[Point, int], signed: bool) -> Position | None:
        """With no random id to go by. `places` has each matching point and its place in the history, latest first."""
        points, end = list(places), max(places.values())
        furthest = [point for point in points if places[point] == end]
        waiting = [point for point in points if point.state == "open" and self.index.is_last_reply(point)]
        # Common words and a common answer to them prove nothing.
        proved = signed or any(isinstance(message, ToolResult) for message in self.history[: end + 1])
        # A reply that is not on record was given somewhere else, so this is no retry and no branch.
        branches = proved and not any(isinstance(message, Assistant) for message in self.history[end + 1 :])

        if _of_one_conversation(points) and any(point.state != "asked" for point in points):
            same_account = self.index.points_of(points[0].conversation, 1)[0].has_account(self.sender)
            if (waiting and (proved or same_account)) or (branches and same_account):
                return self._go_on(points)

        # Each twin takes one of the replies. After a failure, it takes the one whose archive has its request.
        tried = {point.conversation for point in furthest}
        waiting.sort(key=lambda point: (point.conversation not in tried, not point.has_system(self.sender)))
        for point in waiting:
            if self._holds(self.index.points_of(point.conversation)) and (position := self._claim(point)):
                return position

        # The same request again, after a crash or a reply that never arrived.
        last = furthest[0]
        repeats = last.state == "asked" and last.has_account(self.sender) and last.has_system(self.sender)
        if branches and repeats and _of_one_conversation(furthest):
            asked = [point for point in self.index.points_of(last.conversation) if point.state == "asked"]
            if self._holds(asked):
                return self._go_on(furthest)
        return None

    def by_summary(self, sealed: Sequence[str]) -> Position | None:
        """The conversation that was given the summary which the history starts from, if only one was."""
        for alias in chain(map(sealed_alias, reversed(sealed)), summaries_in(self.history, self.index.summaries())):
            if _of_one_conversation(points := self.points_at(Mark("", alias))):
                return self._go_on(points)
        return None

    def _holds(self, points: Sequence[Point]) -> bool:
        """Whether the history has all that led to these points, so that their archive can show it nothing new."""
        return {point.exact or point.key for point in points} <= {mark.exact for mark in self.marks}

    def _go_on(self, points: Sequence[Point]) -> Position:
        """In the one conversation of these points."""
        claimed = next(filter(None, map(self._claim, points)), None)
        return claimed or Position(points[0].conversation, self._branch(points[0]))

    def _claim(self, point: Point) -> Position | None:
        if point.state == "open" and self.index.claim(point):
            return Position(point.conversation, self._branch(point), point)
        return None

    def _branch(self, point: Point) -> str:
        return self.marks[-1].key[:12] if self.index.is_behind(point) else point.branch
