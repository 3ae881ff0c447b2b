"""Speaks to a program in the container that reads and prints one JSON object a line."""

import asyncio
import contextlib
import itertools
import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

from arms.log import last_words
from arms.protocols import ArmError, Process
from prime_context.wire.errors import error_fields
from prime_context.wire.records import Json

LONGEST_LINE = 64 * 2**20
METHOD_NOT_FOUND = -32601


class Refused(ArmError):
    """The program would not carry out a request."""


class JsonLines(ABC):
    """Whatever else the program prints goes to its log."""

    def __init__(self, process: Process, log: Path, who: str = "the host") -> None:
        self._process = process
        self._log = log
        self._who = who
        self._numbers = itertools.count(1)
        self._responses: dict[str, Json] = {}
        self._news = asyncio.Event()
        self._reader = asyncio.create_task(self._read())
        self._reader.add_done_callback(lambda _: self._news.set())

    @abstractmethod
    async def _take(self, record: Json) -> str | None:
        """Act on a record, and return what of it a user would have been shown."""

    async def send(self, record: Json) -> None:
        await self._process.write(json.dumps(record).encode() + b"\n")

    async def _exchange(self, request: Callable[[str], Json]) -> Json:
        """Send a request with a new id, and wait until `_take` has filed its response."""
        key = str(next(self._numbers))
        await self.send(request(key))
        await self.until(lambda: key in self._responses)
        return self._responses.pop(key)

    async def until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            if self._reader.done():
                self._reader.result()
                raise ArmError(f"{self._who} ended with status {self._process.status}: {last_words(self._log)}")
            self._news.clear()
            await self._news.wait()

    async def stop(self, seconds: float) -> None:
        """Give the program this long to finish by itself."""
        try:
            await self._process.end_input()
            await asyncio.wait([self._reader], timeout=seconds)
        finally:
            self._reader.cancel()
            self._process.close()
            await asyncio.gather(self._reader, return_exceptions=True)

    async def _read(self) -> None:
        # Output that nobody reads would hold up the container.
        with contextlib.closing(self._process), self._log.open("ab", buffering=0) as log:
            pending = bytearray()
            while data := await self._process.read():
                pending += data
                if b"\n" in data:
                    *lines, pending = pending.split(b"\n")
                    for line in lines:
                        log.write(await self._shown(line))
                    self._news.set()
                if len(pending) > LONGEST_LINE:
                    raise ArmError(f"{self._who} printed a line of more than {LONGEST_LINE // 2**20} MiB")
            log.write(pending)

    async def _shown(self, line: bytearray) -> bytes:
        try:
            record = json.loads(line)
        except ValueError:
            record = None
        if not isinstance(record, dict):
            return bytes(line) + b"\n"
        text = await self._take(record)
        return f"{text}\n".encode(errors="replace") if text else b""


class JsonRpc(JsonLines):
    """As MCP servers and Codex speak it."""

    async def ask(self, method: str, **params: Any) -> Json:
        response = await self._exchange(lambda key: {"jsonrpc": "2.0", "id": key, "method": method, "params": params})
        if "error" in response:
            raise Refused(f"{self._who} refused `{method}`: {error_fields(response).get('message')}")
        return response.get("result") or {}

    async def notify(self, method: str) -> None:
        await self.send({"jsonrpc": "2.0", "method": method})

    def _notified(self, method: str, params: Json) -> str | None:
        """Hear a notification, and return what of it belongs in the log."""
        return None

    async def _take(self, record: Json) -> str | None:
        if "id" not in record and "method" not in record:
            return json.dumps(record)
        if "id" not in record:
            return self._notified(record["method"], record.get("params") or {})
        if "method" not in record:
            self._responses[str(record["id"])] = record
        else:
            refusal = {"code": METHOD_NOT_FOUND, "message": "nobody is here to answer"}
            answer: Json = {"result": {}} if record["method"] == "ping" else {"error": refusal}
            await self.send({"jsonrpc": "2.0", "id": record["id"], **answer})
        return None
