"""The three model APIs behind one protocol."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, Protocol

from prime_context.wire import chat, messages, responses
from prime_context.wire.places import Placed, rewrite
from prime_context.wire.records import Json, Message, Reply, Request, Tool, Usage

ApiName = Literal["chat", "responses", "messages"]


class Api(Protocol):
    PATH: str
    """Below a base URL that ends in the version, such as `/v1`."""

    def read_request(self, body: Json) -> Request: ...

    def locate(self, body: Json) -> list[Placed]:
        """The messages of `read_request`, each with its place in the body."""

    def with_system(self, body: Json, text: str) -> Json:
        """A request body that does not begin with a system prompt, with one."""

    def write_request(self, request: Request) -> Json: ...

    def write_tool(self, tool: Tool) -> Json: ...

    def tool_definitions(self, body: Json) -> list[Json]:
        """The objects in a request body that hold each tool's name and description; not copies."""

    def read_usage(self, body: Json) -> Usage | None:
        """None when the reply does not say, or contradicts itself."""

    def read_reply(self, body: Json) -> Reply: ...

    def has_content(self, event: Json) -> bool:
        """Whether a stream's event shows that the model has begun to answer."""

    def write_reply(self, reply: Reply, model: str, reply_id: str) -> Json: ...

    def stream(self, body: Json) -> Iterator[Json]:
        """A reply body as the events of a stream."""

    def assemble(self, events: Iterable[Json]) -> Json:
        """A stream's events as a reply body, with an `error` key if the stream reported one."""


APIS: dict[ApiName, Api] = {"chat": chat, "responses": responses, "messages": messages}


def with_view(api: Api, body: Json, placed: Sequence[Placed], view: Sequence[Message]) -> Json:
    """A request body that shows `view`: a record for each one placed, perhaps after a new system prompt."""
    added = len(view) - len(placed)
    written: Json = rewrite(body, placed, view[added:])
    return api.with_system(written, view[0].text) if added else written
