"""The manual model: holds each request until someone answers it with `pcbench play`."""

import asyncio
import contextlib
import json
import secrets
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from aiohttp import web

from harness.gateway.endpoints import Endpoint
from harness.gateway.serving import credential, serve
from harness.models.play_client import PLAY_FILE
from harness.models.protocol import Caller
from harness.models.shell_tools import shell_call
from harness.models.simulated import Move, Player, ScriptFailed, SimulatedModel
from harness.store.records import attempt_name
from prime_context.wire.records import Assistant, Json, Message, Request, System, ToolCall, ToolResult, User

ENDED = "The attempt has ended."
COMPACTED = "The stage has ended and the conversation was compacted. The next request starts afresh from a summary."


class Manual(Player):
    def __init__(self) -> None:
        self.request: Request | None = None
        self.gone = False
        self._settled = asyncio.Event()
        self._answers: asyncio.Queue[Assistant | None] = asyncio.Queue()
        self._calls = 0

    async def move(self, request: Request) -> Move:
        self.request = request
        self._settled.set()
        if (answer := await self._answers.get()) is None:
            raise ScriptFailed(ENDED)
        return Move(answer)

    def leave(self) -> None:
        self.gone, self.request = True, None
        self._answers.put_nowait(None)
        self._settled.set()

    async def show(self) -> str:
        await self._settled.wait()
        if self.request is None:
            return ENDED
        tools = (f"{tool.name}: {tool.description}\n{json.dumps(tool.parameters)}" for tool in self.request.tools)
        return "\n\n".join(["=== tools ===", *tools, _render(self.request.messages)])

    async def answer(self, text: str, tool: str | None, arguments: Json) -> str:
        """Reply to the request that waits, and return what is new in the next."""
        if self.request is None:
            raise web.HTTPConflict(text="no request is waiting yet; look first, with no answer")
        answered, compactions = self.request.messages, self.compactions
        self._calls += 1
        calls = (_call(self.request, f"call_{self._calls}", tool, arguments),) if tool else ()
        self.request = None
        self._settled.clear()
        self._answers.put_nowait(Assistant(text, calls))
        await self._settled.wait()
        following = self._waiting()
        if following and self.compactions > compactions:
            return COMPACTED
        if following and following[: len(answered)] == answered:
            return _render(following[len(answered) + 1 :])
        return await self.show()

    def _waiting(self) -> tuple[Message, ...]:
        return self.request.messages if self.request else ()


def _call(request: Request, call_id: str, tool: str, arguments: Json) -> ToolCall:
    """A command goes to whichever shell the agent offers."""
    if tool == "bash":
        with contextlib.suppress(ScriptFailed):
            return shell_call(request, call_id, arguments["command"], arguments.get("timeout"))
    return ToolCall(call_id, tool, json.dumps(arguments, ensure_ascii=False))


def _render(messages: Sequence[Message]) -> str:
    titles = {System: "system", User: "user", Assistant: "you", ToolResult: "tool result"}
    parts = []
    for message in messages:
        calls = message.calls if isinstance(message, Assistant) else ()
        lines = [message.text, *(f"{call.name} {call.arguments}" for call in calls)]
        parts.append("\n".join([f"=== {titles[type(message)]} ===", *filter(None, lines)]))
    return "\n\n".join(parts)


class ManualModel(SimulatedModel):
    interactive = True

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self.patience = 1
        self._players: dict[str, Manual] = {}
        self._token = secrets.token_urlsafe(24)

    async def player(self, caller: Caller) -> Player:
        self._players[attempt_name(caller.key)] = player = Manual()
        return player

    @contextlib.asynccontextmanager
    async def accept_players(self, run: Path) -> AsyncIterator[None]:
        """Serve `pcbench play`, which finds the address in the run's folder."""
        async with serve([web.post("/play", self._play)]) as url:
            address = run / PLAY_FILE
            address.touch(0o600)
            address.write_text(json.dumps({"url": f"{url}/play", "token": self._token}))
            try:
                yield
            finally:
                address.unlink()

    async def _play(self, request: web.Request) -> web.Response:
        if not secrets.compare_digest(credential(request).encode(errors="replace"), self._token.encode()):
            raise web.HTTPUnauthorized(text="wrong token")
        asked = await request.json()
        running = [name for name, player in self._players.items() if not player.gone]
        chosen = [name for name in running if (asked["attempt"] or "") in name]
        if len(chosen) != 1:
            choice = f"choose one with --attempt: {', '.join(running)}" if running else "no attempt is running just now"
            raise web.HTTPConflict(text=choice)
        player = self._players[chosen[0]]
        said = await (player.answer(**asked["answer"]) if asked["answer"] else player.show())
        return web.json_response({"text": said})
