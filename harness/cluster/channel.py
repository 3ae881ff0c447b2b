"""Messages to and from pcbench's process on one worker, by way of the scheduler."""

import asyncio
import contextlib
import secrets
from collections.abc import Callable
from typing import Any

from harness.cluster import relay
from harness.cluster.messages import frame, read_message


class Unfit(Exception):
    """The worker cannot take part in this run, and asking again would not help."""


class Channel:
    def __init__(self, client: Any, address: str, patience: float) -> None:
        self.address = address
        self._client = client
        self._patience = patience
        self._name = secrets.token_hex(8)
        self._incoming = asyncio.StreamReader()
        self._outgoing = bytearray()
        self._sending = asyncio.Lock()
        self._listener: asyncio.Task[None] | None = None

    async def open(self) -> None:
        try:
            await self._call(relay.pcbench_start, self._patience)
        except ImportError as error:
            raise Unfit(f"pcbench is not installed there, or is too old ({error})") from error
        self._listener = asyncio.create_task(self._listen())

    async def close(self) -> None:
        """The process first stops its attempts and removes its containers."""
        if self._listener and not self._listener.done():
            with contextlib.suppress(OSError):
                await self._call(relay.pcbench_send, b"")
                await asyncio.wait([self._listener], timeout=self._patience)
        self.drop()

    def drop(self) -> None:
        self._incoming.feed_eof()
        if self._listener:
            self._listener.cancel()

    def post(self, message: object) -> int:
        """Returns how many bytes now wait for `flush`."""
        self._outgoing += frame(message)
        return len(self._outgoing)

    async def flush(self) -> None:
        async with self._sending:
            data, self._outgoing = bytes(self._outgoing), bytearray()
            if data:
                await self._call(relay.pcbench_send, data)

    async def next(self) -> object:
        return await read_message(self._incoming)

    async def _listen(self) -> None:
        task = self._client.submit(relay.pcbench, self._name, workers=[self.address])
        try:
            while (data := await self._call(relay.pcbench_receive)) is not None:
                self._incoming.feed_data(data)
        except OSError:
            pass
        finally:
            self._incoming.feed_eof()
            task.release()

    async def _call(self, function: Callable[..., Any], *arguments: object) -> Any:
        """Raises OSError if the worker or the scheduler is gone or silent."""
        async with asyncio.timeout(self._patience):
            answers = await self._client.run(function, self._name, *arguments, workers=[self.address])
        return answers[self.address]
