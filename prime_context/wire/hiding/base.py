"""What hiding a tool takes in any API."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar

from prime_context.wire.apis import Api
from prime_context.wire.records import Json, Tool, ToolResult

Keep = Callable[[str], bool]
"""Whether the reasoning with this signature stays in the history."""


class Hider(ABC):
    """Serves one request of a client, which may take several rounds with the model and gets one reply.

    An item is an entry of the list that holds the history. No method changes its arguments.
    """

    api: Api
    HISTORY: ClassVar[str] = "messages"
    NO_CALLS: ClassVar[str | Json] = "none"

    def __init__(self, body: Json, name: str) -> None:
        self.body = body
        """As the client sent it."""
        self.name = name
        """The hidden tool's."""
        self.round = 0
        self._id: object = None
        """The first round's. A stream keeps one id to its end."""
        self._shown = 0
        self._indexes: dict[object, int | None] = {}

    def items(self) -> list[Json]:
        return list(self.body[self.HISTORY])

    def is_plain(self) -> bool:
        """Whether the request holds its whole history and waits for one reply."""
        return True

    def tool_names(self) -> list[str]:
        return [tool.get("function", tool).get("name", "") for tool in self.body.get("tools") or ()]

    def asks_to_compact(self) -> bool:
        """Whether the request has the server write a summary that only the server can read."""
        return False

    def sealed_summaries(self, items: list[Json]) -> list[str]:
        """Those summaries, oldest first."""
        return []

    def may_call(self) -> bool:
        """Whether the client leaves the choice of tool to the model."""
        choice = self.body.get("tool_choice") or "auto"
        return (choice.get("type") if isinstance(choice, dict) else choice) in ("auto", "required", "any")

    def request(self, items: list[Json], tool: Tool) -> Json:
        return {**self.body, self.HISTORY: items, "tools": [*(self.body.get("tools") or ()), self.api.write_tool(tool)]}

    @abstractmethod
    def said(self, reply: Json) -> list[Json]:
        """A reply as items. A refused one has no calls, since they will get no results."""

    @abstractmethod
    def results(self, results: Sequence[ToolResult]) -> list[Json]:
        """The items that answer a reply's calls."""

    @abstractmethod
    def put_back(self, items: list[Json], at: int, said: list[Json], results: list[Json]) -> None:
        """In place, replace the reply that the client holds at `at`, and add results beside the client's own."""

    @abstractmethod
    def with_reasoning(self, items: list[Json], keep: Keep) -> list[Json]:
        """The items without the signed reasoning that is not to be kept."""

    def signatures(self, items: list[Json]) -> list[str]:
        found: list[str] = []

        def note(signature: str) -> bool:
            found.append(signature)
            return True

        self.with_reasoning(items, note)
        return found

    @abstractmethod
    def merge(self, replies: Sequence[Json]) -> Json:
        """The rounds as one reply without the hidden calls.

        Its usage is the last round's: clients read it as the size of the context, and compact by it.
        """

    def next_round(self) -> None:
        self.round += 1
        self._indexes = {}

    @abstractmethod
    def ends(self, event: Json) -> bool:
        """Whether an event begins the end of a stream, which is held back until it is known whether a round follows."""

    @abstractmethod
    def show(self, event: Json) -> Json | None:
        """An event as the client gets it, if at all."""

    def show_ending(self, event: Json, replies: Sequence[Json]) -> Json | None:
        """`show` for an event that was held back, in the last round."""
        return self.show(event)

    def show_passing(self, event: Json) -> Json | None:
        """`show` for an event that was held back, when another round follows."""
        return None

    def _index(self, upstream: object, hidden: bool) -> int | None:
        """The client's number for a part of the reply, or None for a hidden one. A part's first event decides."""
        if upstream not in self._indexes:
            self._indexes[upstream] = None if hidden else self._shown
            self._shown += not hidden
        return self._indexes[upstream]
