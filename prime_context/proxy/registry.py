"""The conversations behind a proxy: those that are open, and where their replies are on record."""

import threading
import uuid
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from prime_context.config import Config
from prime_context.engine import Engine
from prime_context.proxy.conversation import Conversation
from prime_context.proxy.index import DELETED, Index, Point
from prime_context.proxy.marks import Mark, Sender
from prime_context.proxy.matching import Matcher, Position
from prime_context.proxy.reading import Arrivals
from prime_context.wire.records import Message

OPEN_AT_ONCE = 128


class Registry:
    """Safe to use from any thread."""

    def __init__(self, home: Path, wide_recall: bool, config: Config | None = None) -> None:
        self.home, self._wide_recall, self._config = home, wide_recall, config
        self.index = Index(home / "proxy" / "index.sqlite")
        self.arrivals = Arrivals(OPEN_AT_ONCE)
        self._opening = threading.Lock()
        self._open = lru_cache(OPEN_AT_ONCE)(self._load)
        for conversation in self.index.conversations():
            self._exists(conversation)

    def _load(self, conversation: str) -> Conversation:
        return Conversation(conversation, Engine(conversation, self.home, self._config, wide_recall=self._wide_recall))

    def open(self, conversation: str) -> Conversation:
        with self._opening:
            return self._open(conversation)

    def _exists(self, conversation: str) -> bool:
        """A conversation that `cleanup` has deleted is forgotten."""
        if conversation == DELETED or Engine.exists(conversation, self.home):
            return True
        self.index.forget(conversation)
        return False

    def _points(self, mark: Mark) -> list[Point]:
        points = self.index.find(mark)
        gone = [name for name in {point.conversation for point in points} if not self._exists(name)]
        return self.index.find(mark) if gone else points

    def begin(self) -> Position:
        return Position(f"proxy-{uuid.uuid4().hex[:12]}")

    def find(
        self, history: Sequence[Message], marks: Sequence[Mark], sender: Sender, signed: bool, sealed: Sequence[str]
    ) -> Position | None:
        matcher = Matcher(self.index, self._points, history, marks, sender)
        return matcher.by_replies(signed) or matcher.by_summary(sealed)
