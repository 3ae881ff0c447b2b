"""The RPC mode of pi and Prime Agent: commands in, responses and events out, each a line of JSON."""

import asyncio
import contextlib
import itertools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from arms.hosts.log import last_words
from arms.protocols import ArmError, Process
from prime_context.wire.records import Json

LONGEST_LINE = 64 * 2**20
DIALOGS = ("select", "confirm", "input", "editor")


class Refused(ArmError):
    """The host would not carry out a command."""


class Rpc:
    def __init__(self, process: Process, log: Path, on_event: Callable[[Json], None]) -> None:
        self._process = process
        self._log = log
        self._on_event = on_event
        self._numbers = itertools.count(1)
        self._responses: dict[str, Json] = {}
        self._news = asyncio.Event()
        self._reader = asyncio.create_task(self._read())
        self._reader.add_done_callback(lambda _: self._news.set())

    async def ask(self, command: str, **fields: Any) -> Json:
        key = str(next(self._numbers))
        await self._send({"id": key, "type": command, **fields})
        await self.until(lambda: key in self._responses)
        response = self._responses.pop(key)
        if not response["success"]:
            raise Refused(f"the host refused `{command}`: {response.get('error')}")
        return response.get("data") or {}

    async def until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            if self._reader.done():
                self._reader.result()
                raise ArmError(f"the host ended with status {self._process.status}: {last_words(self._log)}")
            self._news.clear()
            await self._news.wait()

    async def close(self, seconds: float) -> None:
        """Give the host this long to finish by itself."""
        try:
            await self._process.end_input()
            await asyncio.wait([self._reader], timeout=seconds)
        finally:
            self._reader.cancel()
            self._process.close()
            await asyncio.gather(self._reader, return_exceptions=True)

    async def _send(self, record: Json) -> None:
        await self._process.write(json.dumps(record).encode() + b"\n")

    async def _read(self) -> None:
        # Output that nobody reads would hold up the container.
        with contextlib.closing(self._process), self._log.open("ab", buffering=0) as log:
            pending = bytearray()
            while data := await self._process.read():
                pending += data
                if b"\n" in data:
                    *lines, pending = pending.split(b"\n")
                    for line in lines:
                        log.write(await self._take(line))
                    self._news.set()
                if len(pending) > LONGEST_LINE:
                    raise ArmError(f"the host printed a line of more than {LONGEST_LINE // 2**20} MiB")
            log.write(pending)

    async def _take(self, line: bytearray) -> bytes:
        """Act on a line, and return what of it a user would have been shown."""
        try:
            record = json.loads(line)
            kind = record["type"]
        except (ValueError, TypeError, KeyError):
            return bytes(line) + b"\n"
        if kind == "response":
            self._responses[record.get("id")] = record
        elif kind != "extension_ui_request":
            self._on_event(record)
        elif record["method"] in DIALOGS:
            await self._send({"type": "extension_ui_response", "id": record["id"], "cancelled": True})
        elif record["method"] == "notify":
            return f"{record['message']}\n".encode(errors="replace")
        return b""
