"""The little that runs inside a dask worker: it starts pcbench's process there, and passes bytes to and from it.

In a process of its own, an attempt is not timed on an event loop that dask or someone else's task holds up.
"""

import asyncio
import contextlib
import logging
import sys

MOST_BYTES = 4 * 2**20


class _Session:
    def __init__(self, name: str, process: asyncio.subprocess.Process, patience: float) -> None:
        assert process.stdin and process.stdout
        self.stdin, self.stdout = process.stdin, process.stdout
        self.patience = patience
        self.wanted = asyncio.Event()
        self.life = asyncio.create_task(self._live(name, process))

    async def _live(self, name: str, process: asyncio.subprocess.Process) -> None:
        """Until the run stops asking for output. The process ends when its input does."""
        with contextlib.suppress(TimeoutError):
            while not self.stdout.at_eof():
                self.wanted.clear()
                async with asyncio.timeout(self.patience):
                    await self.wanted.wait()
        del _sessions[name]
        self.stdin.close()
        await process.communicate()


_sessions: dict[str, _Session] = {}


def _not_ours(record: logging.LogRecord) -> bool:
    """dask would log a line for every exchange."""
    return record.args not in ((pcbench_send.__name__,), (pcbench_receive.__name__,))


async def pcbench_start(name: str, patience: float) -> None:
    logging.getLogger("distributed.worker").addFilter(_not_ours)
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-Pm", "harness.cluster.process", stdin=pipe, stdout=pipe, limit=MOST_BYTES
    )
    _sessions[name] = _Session(name, process, patience)


async def pcbench_send(name: str, data: bytes) -> None:
    """No data ends the process's input."""
    if session := _sessions.get(name):
        # The run learns that the process has ended when it next receives.
        with contextlib.suppress(ConnectionError):
            session.stdin.write(data) if data else session.stdin.close()
            await session.stdin.drain()


async def pcbench_receive(name: str) -> bytes | None:
    """What the process has written, which may be nothing for now. None once it has ended."""
    if not (session := _sessions.get(name)):
        return None
    session.wanted.set()
    try:
        async with asyncio.timeout(session.patience / 4):
            return await session.stdout.read(MOST_BYTES) or None
    except TimeoutError:
        return b""
    finally:
        session.wanted.set()


async def pcbench(name: str) -> None:
    """A task for as long as the process lives, so that the cluster is not taken for idle and scaled down."""
    if session := _sessions.get(name):
        await asyncio.shield(session.life)
