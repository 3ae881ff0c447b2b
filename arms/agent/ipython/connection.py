"""The agent's end of a running kernel. The model's code runs in that process, so nothing that it says is trusted."""

import asyncio
import base64
import json
from collections.abc import AsyncIterator, Mapping
from pathlib import Path
from typing import Any

from arms.agent.extension import ToolError
from arms.agent.session import KernelFunction
from arms.protocols import PROGRAM, Process, Shell
from prime_context.wire.records import Image, Json

MOST_OUTPUT = 128 * 2**20
MOST_MESSAGE = 32 * 2**20
MOST_IMAGES, MOST_IMAGE_BYTES = 8, 3_500_000
MOST_CALLS = 100
SIGNATURES = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg"}
# The container's own Python has the task's packages. In a user's image it may be too old for IPython.
START = f"""\
python=python3; python3 -ISc 'import sys; sys.exit(sys.version_info < (3, 12))' || python={PROGRAM}/bin/python
exec $python -uPc 'import sys; r = sys.stdin.buffer; exec(r.read(int(r.readline())))'"""


class Connection:
    def __init__(self, process: Process, functions: Mapping[str, KernelFunction], spool: Path) -> None:
        self.ended: asyncio.Queue[bool] = asyncio.Queue(1)
        """Gets whether it failed when the start or a cell ends, and when the kernel dies."""
        self.calls: dict[int, asyncio.Task[None]] = {}
        self.alive = True
        self.fault: BaseException | None = None
        """A failure that is not the model's doing, for the tool to raise."""
        self._process, self._functions, self._spool = process, functions, spool
        self._images: list[Image] = []
        self._room = MOST_OUTPUT
        self._reader = asyncio.create_task(self._read())

    @classmethod
    async def start(cls, shell: Shell, functions: Mapping[str, KernelFunction], spool: Path) -> "Connection":
        source = Path(__file__).with_name("kernel.py").read_bytes()
        signatures = {name: function.parameters for name, function in functions.items()}
        settings = {"packages": f"{PROGRAM}/lib/python3.12/site-packages", "functions": signatures}
        process = await shell.spawn(START)
        await process.write(b"%d\n%s%s\n" % (len(source), source, json.dumps(settings).encode()))
        return cls(process, functions, spool)

    @property
    def flooded(self) -> bool:
        return self._room < 0

    async def send(self, op: str, **fields: Any) -> None:
        await self._process.write(json.dumps({"op": op, **fields}).encode() + b"\n")

    def print(self, data: bytes) -> None:
        with self._spool.open("ab") as file:
            file.write(data[: max(self._room, 0)])
        self._room -= len(data)

    def take_images(self) -> tuple[Image, ...]:
        """Those of the cell that has ended. The next has its own room."""
        images, self._images, self._room = tuple(self._images), [], MOST_OUTPUT
        return images

    async def close(self) -> None:
        self.alive = False
        self._process.close()
        tasks = [self._reader, *self.calls.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _read(self) -> None:
        try:
            async for line in self._lines():
                try:
                    self._heed(json.loads(line))
                except (ValueError, LookupError, TypeError, RecursionError):
                    # Such as the traceback of a kernel that cannot start.
                    self.print(line + b"\n")
        except Exception as error:
            self.fault = error
        self.alive = False
        self._process.close()
        self._end(failed=True)

    async def _lines(self) -> AsyncIterator[bytes]:
        pending = bytearray()
        while len(pending) < MOST_MESSAGE and (data := await self._process.read()):
            *lines, rest = data.split(b"\n")
            for line in lines:
                yield bytes(pending + line)
                pending.clear()
            pending += rest

    def _heed(self, message: Json) -> None:
        match message["op"]:
            case "ready" | "done":
                self._end(bool(message.get("failed")))
            case "output":
                self.print(base64.b64decode(message["data"]))
            case "image":
                self._add_image(base64.b64decode(message["data"]))
            case "call" if message["id"] not in self.calls:
                number, function = message["id"], self._functions[message["name"]]
                arguments = [str(value) for value, _ in zip(message["arguments"], function.parameters, strict=True)]
                self.calls[number] = asyncio.create_task(self._answer(number, function, arguments))
                self.calls[number].add_done_callback(lambda _: self.calls.pop(number))
            case "cancel" if message["id"] in self.calls:
                self.calls[message["id"]].cancel()

    def _add_image(self, data: bytes) -> None:
        # An image that the provider refuses would spoil every later request.
        kind = next((kind for start, kind in SIGNATURES.items() if data.startswith(start)), None)
        if kind and len(data) <= MOST_IMAGE_BYTES and len(self._images) < MOST_IMAGES:
            self._images.append(Image(kind, base64.b64encode(data).decode()))
        else:
            self.print(
                b"[image left out: a cell can show %d PNG or JPEG of %d bytes]\n" % (MOST_IMAGES, MOST_IMAGE_BYTES)
            )

    async def _answer(self, number: int, function: KernelFunction, arguments: list[str]) -> None:
        try:
            try:
                if len(self.calls) > MOST_CALLS:
                    raise ToolError(f"at most {MOST_CALLS} calls can wait at once")
                answer = {"text": await function.run(*arguments)}
            except ToolError as error:
                answer = {"error": str(error)}
            await self.send("answer", id=number, **answer)
        except Exception as error:
            self.fault = error
            self._end(failed=True)

    def _end(self, failed: bool) -> None:
        if self.ended.empty():
            self.ended.put_nowait(failed)
