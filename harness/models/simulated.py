"""The provider of the scripted and manual models. The gateway calls it over HTTP like any other."""

import asyncio
import contextlib
import secrets
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field
from functools import partial

from aiohttp import web

from arms.agent.compaction import INSTRUCTION
from arms.hosts.pi import PURPOSES
from arms.hosts.tap import purpose_of
from arms.protocols import PURPOSE_HEADER
from harness.gateway.endpoints import Upstream
from harness.gateway.serving import credential, refuse, serve
from harness.models.summary import extract
from harness.models.tokens import SimulatedCache, encoding
from prime_context.wire.apis import APIS, Api
from prime_context.wire.records import Assistant, Reply, Request
from prime_context.wire.sse import write_events

SCRIPT_FAILED = "script_failed"
NO_ADVICE = {"observer": '{"requests": []}'}
"""How a side call is told that there is nothing to say, where `NONE` will not do."""
SUMMARY_PHRASES = (INSTRUCTION, PURPOSES["compaction"])


class ScriptFailed(Exception):
    """The model cannot go on under this arm, which fails the attempt."""


@dataclass(frozen=True)
class Move:
    message: Assistant
    recovery: bool = False


class Player(ABC):
    """Plays the model for one attempt."""

    compactions = 0

    @abstractmethod
    async def move(self, request: Request) -> Move: ...

    def leave(self) -> None:  # noqa: B027
        """The attempt's conversation is over."""


@dataclass
class _Seat:
    player: Player
    cache: SimulatedCache = field(default_factory=SimulatedCache)
    has_tools: bool = False

    def purpose(self, request: Request, stated: str) -> str:
        """Another's proxy may drop the header, and it or another's agent may make side calls that have none."""
        self.has_tools |= bool(request.tools)
        if stated != "solve":
            return stated
        if any(purpose_of(request, {"compaction": phrase}) != "solve" for phrase in SUMMARY_PHRASES):
            return "compaction"
        return "auxiliary" if self.has_tools and not request.tools else "solve"


class LocalProvider:
    url: str

    def __init__(self) -> None:
        self._seats: dict[str, _Seat] = {}

    @classmethod
    @contextlib.asynccontextmanager
    async def start(cls) -> AsyncIterator["LocalProvider"]:
        # Loading the vocabulary holds up every thread, so it is done before any clock runs.
        encoding()
        provider = cls()
        async with serve(web.post(api.PATH, partial(provider._handle, api)) for api in APIS.values()) as provider.url:
            yield provider

    @contextlib.contextmanager
    def seat(self, player: Player) -> Iterator[Upstream]:
        key = secrets.token_urlsafe(24)
        self._seats[key] = _Seat(player)
        try:
            yield Upstream(self.url, key)
        finally:
            del self._seats[key]
            player.leave()

    async def _handle(self, api: Api, http: web.Request) -> web.Response:
        seat = self._seats.get(credential(http))
        if seat is None:
            return refuse(401, "authentication_error", "this key belongs to no running attempt")
        body = await http.json()
        request = api.read_request(body)
        purpose = seat.purpose(request, http.headers.get(PURPOSE_HEADER, "solve"))
        if purpose == "compaction":
            move = Move(Assistant(extract(request.messages)))
            seat.player.compactions += 1
        elif purpose != "solve" and not request.tools:
            move = Move(Assistant(NO_ADVICE.get(purpose, "NONE")))
        else:
            try:
                move = await seat.player.move(request)
            except ScriptFailed as failure:
                return refuse(400, SCRIPT_FAILED, str(failure))
        usage = await asyncio.to_thread(seat.cache.usage, request, move.message)
        reply = api.write_reply(Reply(move.message, usage), request.model, f"sim_{secrets.token_hex(8)}")
        headers = {PURPOSE_HEADER: "recovery" if move.recovery else purpose}
        if body.get("stream"):
            return web.Response(body=write_events(api.stream(reply)), content_type="text/event-stream", headers=headers)
        return web.json_response(reply, headers=headers)
