"""The engine for a host's extension. It runs out here, so that the agent cannot read or change the archive's files."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass

from arms.protocols import PURPOSE_HEADER, Surroundings
from prime_context import Config
from prime_context.pi.bridge import LINE_LIMIT, Confined, serve


@dataclass(frozen=True)
class Core:
    engine: Config | None
    commitments: bool


@contextlib.asynccontextmanager
async def served(core: Core, surroundings: Surroundings) -> AsyncIterator[str]:
    """Its address in the container. Each session of the host, a child's too, makes a connection of its own."""
    confined = Confined(surroundings.folder.absolute() / "archive", core.engine, core.commitments, PURPOSE_HEADER)
    sessions: list[asyncio.Task[None]] = []

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        sessions.append(asyncio.create_task(serve(reader, writer, confined)))

    server = await asyncio.start_server(accept, "127.0.0.1", 0, limit=LINE_LIMIT)
    try:
        yield f"127.0.0.1:{await surroundings.shell.expose(server.sockets[0].getsockname()[1])}"
    finally:
        server.close()
        for session in sessions:
            session.cancel()
        await asyncio.gather(*sessions, return_exceptions=True)
