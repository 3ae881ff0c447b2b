"""The harness's end of the stream to a supervisor: many channels over one pipe."""

import asyncio
import contextlib
import itertools
import json
from collections.abc import AsyncIterator, Callable
from typing import Any

from harness.errors import Fault
from harness.sandbox.spec import Link

Event = dict[str, Any]
CHUNK = 256 * 1024


class Channel:
    """One command or socket in a container."""

    def __init__(self, stream: "Stream", key: int) -> None:
        self.key = key
        self.end: Event | None = None
        self._stream = stream
        # Bounded, so that a container cannot print faster than the harness stores.
        self._events: asyncio.Queue[Event] = asyncio.Queue(8)

    async def send(self, op: str, data: bytes = b"", **fields: Any) -> None:
        self._stream.post(op, self.key, data, **fields)
        await self._stream.drain()

    async def write(self, data: bytes) -> None:
        for start in range(0, len(data), CHUNK):
            await self.send("data", data[start : start + CHUNK])

    async def end_input(self) -> None:
        await self.send("eof")

    async def deliver(self, event: Event) -> None:
        await self._events.put(event)

    def wake(self) -> None:
        with contextlib.suppress(asyncio.QueueFull):
            self._events.put_nowait({"op": "lost"})

    async def next(self) -> Event:
        if self._stream.lost and self._events.empty():
            self.wake()
        event = await self._events.get()
        if event["op"] == "lost":
            raise Fault("the container stopped")
        if event["op"] == "end":
            self.end = event
        return event

    @property
    def status(self) -> int | None:
        """A command's exit status, once it has ended."""
        return None if self.end is None else int(self.end.get("status", 126))

    async def read(self) -> bytes:
        """The next that the other side writes. Empty once the channel has ended."""
        while self.end is None:
            if data := (await self.next()).get("data"):
                return bytes(data)
        return b""

    async def output(self) -> AsyncIterator[bytes]:
        while data := await self.read():
            yield data

    def close(self) -> None:
        """Kill what is behind the channel, if anything still is, and drop whatever else it says."""
        if self._stream.channels.pop(self.key, None) and self.end is None:
            self._stream.post("kill", self.key)
        while not self._events.empty():
            self._events.get_nowait()


class Stream:
    def __init__(self, link: Link) -> None:
        self.channels: dict[int, Channel] = {}
        self.listeners: dict[int, Callable[[Channel], object]] = {}
        self.lost = False
        self._link = link
        self._keys = itertools.count()

    def open(self, key: int | None = None) -> Channel:
        channel = Channel(self, next(self._keys) if key is None else key)
        self.channels[channel.key] = channel
        return channel

    def post(self, op: str, key: int, data: bytes = b"", **fields: Any) -> None:
        if not self.lost and not self._link.writer.is_closing():
            header = json.dumps({"op": op, "id": key, "size": len(data), **fields})
            self._link.writer.write(header.encode() + b"\n" + data)

    async def drain(self) -> None:
        try:
            await self._link.writer.drain()
        except ConnectionError as error:
            raise Fault("the container stopped") from error

    async def pump(self) -> None:
        """Hand each message to its channel until the container stops."""
        try:
            while (line := await self._link.reader.readline()).endswith(b"\n"):
                event = json.loads(line)
                event["data"] = await self._link.reader.readexactly(event["size"])
                if event["op"] == "accepted":
                    self.listeners[event["listener"]](self.open(event["id"]))
                elif channel := self.channels.get(event["id"]):
                    await channel.deliver(event)
        except (ConnectionError, asyncio.IncompleteReadError):
            pass
        finally:
            self.lost = True
            for channel in self.channels.values():
                channel.wake()
