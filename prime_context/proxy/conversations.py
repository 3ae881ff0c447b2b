"""Tells conversations apart by the replies that they were given. No header is needed, and none is trusted."""

import threading
import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from prime_context.engine import Engine
from prime_context.proxy.conversation import Conversation
from prime_context.proxy.index import Index, Point
from prime_context.proxy.marks import Mark
from prime_context.proxy.reading import Arrivals
from prime_context.proxy.summaries import sealed_alias, summaries_in
from prime_context.wire.records import Assistant, Message, System, ToolResult

OPEN_AT_ONCE = 128


@dataclass(frozen=True, slots=True)
class Position:
    """Where a request goes on from."""

    conversation: str
    branch: str = ""
    claimed: Point | None = None


class Conversations:
    """Safe to use from any thread."""

    def __init__(self, home: Path, wide_recall: bool) -> None:
        self.home, self._wide_recall = home, wide_recall
        self.index = Index(home / "proxy" / "index.sqlite")
        self.arrivals = Arrivals(OPEN_AT_ONCE)
        self._opening = threading.Lock()
        self._open = lru_cache(OPEN_AT_ONCE)(self._load)
        for conversation in self.index.conversations():
            self._exists(conversation)

    def _load(self, conversation: str) -> Conversation:
        return Conversation(conversation, Engine(conversation, self.home, wide_recall=self._wide_recall))

    def open(self, conversation: str) -> Conversation:
        with self._opening:
            return self._open(conversation)

    def _exists(self, conversation: str) -> bool:
        """A conversation that `cleanup` has deleted is forgotten."""
        if not (exists := (self.home / "sessions" / conversation).is_dir()):
            self.index.forget(conversation)
        return exists

    def _points(self, mark: Mark) -> list[Point]:
        return [point for point in self.index.find(mark) if self._exists(point.conversation)]

    def begin(self) -> Position:
        return Position(f"proxy-{uuid.uuid4().hex[:12]}")

    def find(
        self, history: Sequence[Message], marks: Sequence[Mark], signed: bool, sealed: Sequence[str]
    ) -> Position | None:
        """The conversation that was given the latest reply in this history, or the summary that it starts from.

        Two that have been the same so far were each given that reply, and each takes one of them.
        """
        first_result = next((at for at, message in enumerate(history) if isinstance(message, ToolResult)), len(history))
        used: tuple[int, list[Point]] | None = None
        for at in reversed(range(len(history))):
            if isinstance(history[at], System):
                continue
            points = self._points(marks[at])
            if position := self._claim(points, marks):
                return position
            used = used or ((at, points) if points else None)
            if used and isinstance(history[at], Assistant):
                break
        # A retry or a branch. Common words and a common answer to them do not prove it one.
        proved = used and (signed or marks[used[0]].alias or used[0] >= first_result)
        if used and proved and (position := self._reuse(used[1], marks)):
            return position
        for points in self._summaries(history, sealed):
            # A summary that two conversations were given does not say which this is.
            if position := self._reuse(points, marks):
                return self._claim(points, marks) or position
        return None

    def _summaries(self, history: Sequence[Message], sealed: Sequence[str]) -> Iterator[list[Point]]:
        for summary in reversed(sealed):
            yield self._points(Mark("", sealed_alias(summary)))
        for alias in summaries_in(history, self.index.summaries()):
            yield self._points(Mark("", alias))

    def _claim(self, points: Iterable[Point], marks: Sequence[Mark]) -> Position | None:
        for point in points:
            if point.state == "open" and self.index.claim(point):
                return Position(point.conversation, self._branch(point, marks), point)
        return None

    def _reuse(self, points: Sequence[Point], marks: Sequence[Mark]) -> Position | None:
        if len({point.conversation for point in points}) != 1:
            return None
        return Position(points[0].conversation, self._branch(points[0], marks))

    def _branch(self, point: Point, marks: Sequence[Mark]) -> str:
        return marks[-1].key[:12] if self.index.is_behind(point) else point.branch
