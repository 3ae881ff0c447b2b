"""Calls in both directions over one stream of JSON lines.

A call is `{"id", "call", "with"}`. Its answer has the same `id`, and `result` or `error`.
"""

import asyncio
import contextlib
import itertools
import json
import logging
from collections.abc import Awaitable, Callable
from typing import Any

from prime_context.wire.records import Json

log = logging.getLogger(__name__)


class PeerError(Exception):
    """The other side could not do what was asked, or is gone."""


class Peer:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._ids = itertools.count()
        self._waiting: dict[int, asyncio.Future[Json]] = {}

    async def call(self, name: str, **arguments: Any) -> Any:
        if self._writer.is_closing():
            raise PeerError("the host is gone")
        number = next(self._ids)
        self._waiting[number] = asyncio.get_running_loop().create_future()
        try:
            self._send({"id": number, "call": name, "with": arguments})
            answer = await self._waiting[number]
        finally:
            del self._waiting[number]
        if "error" in answer:
            raise PeerError(answer["error"])
        return answer.get("result")

    async def serve(self, handle: Callable[[str, Json], Awaitable[Any]]) -> None:
        """Answer calls until the stream ends or stops making sense."""
        tasks: set[asyncio.Task[None]] = set()
        try:
            with contextlib.suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
                while line := await self._reader.readline():
                    message = json.loads(line)
                    if "call" in message:
                        tasks.add(task := asyncio.create_task(self._answer(message, handle)))
                        task.add_done_callback(tasks.discard)
                    else:
                        self._resolve(message["id"], message)
        finally:
            self._writer.close()
            for number in self._waiting:
                self._resolve(number, {"error": "the host is gone"})
            for task in tasks:
                task.cancel()

    def _resolve(self, number: int, answer: Json) -> None:
        if (future := self._waiting.get(number)) and not future.done():
            future.set_result(answer)

    async def _answer(self, message: Json, handle: Callable[[str, Json], Awaitable[Any]]) -> None:
        try:
            answer = {"result": await handle(message["call"], message["with"])}
        except Exception as error:  # the host reports it, and goes on without the engine's part
            log.debug("The call %r failed", message["call"], exc_info=True)
            answer = {"error": f"{type(error).__name__}: {error}"}
        self._send({"id": message.get("id"), **answer})

    def _send(self, message: Json) -> None:
        if not self._writer.is_closing():
            self._writer.write(json.dumps(message).encode() + b"\n")
