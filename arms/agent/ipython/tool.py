"""Runs a cell, within its limits, and makes a result of what it showed."""

import asyncio
import contextlib
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from arms.agent.bash import DEFAULT_SECONDS, MOST_CHARACTERS, MOST_LINES, head_and_tail, seconds_of
from arms.agent.extension import AgentTool, Extension, Output, ToolError
from arms.agent.ipython.connection import Connection
from arms.agent.session import KernelFunction
from arms.protocols import Needs, Shell
from prime_context.wire.records import Json, Tool

NEEDS = Needs(packages=("python=3.12", "ipython"), locks=Path(__file__).parent)
START_SECONDS = 120
GRACE_SECONDS = 5
TICK = 0.2

NAME = "ipython"
DESCRIPTION = (
    "Run a cell in an IPython kernel in /workspace and return what it prints, its last value and any images that it "
    "displays. Variables, imports and background tasks last. `await` works at the top level, and a cell that starts "
    f"with %%bash is a shell script. Output over {MOST_LINES} lines or {{}} characters loses its middle."
)
PARAMETERS = {
    "type": "object",
    "properties": {
        "code": {"type": "string"},
        "timeout": {"type": "number", "description": f"Seconds until it is interrupted; default {DEFAULT_SECONDS}"},
    },
    "required": ["code"],
}
LOST = "[the kernel has stopped and its variables are lost; the next cell starts a new one]"
NEW = "[this is a new kernel: variables from earlier in the conversation are gone]"


class IPython(Extension):
    def __init__(self, shell: Shell, most_characters: int | None = None) -> None:
        self._shell = shell
        self._most = most_characters or MOST_CHARACTERS
        self._scratch = tempfile.TemporaryDirectory(prefix="pcbench-")
        self._spool = Path(self._scratch.name, "printing")
        self._kernel: Connection | None = None
        self._told = False

    def tools(self) -> Sequence[AgentTool]:
        offered = [f"`await {f.name}({', '.join(f.parameters)})` {f.description}." for f in self._functions.values()]
        self._told = not self.session.transcript.history
        return [AgentTool(Tool(NAME, "\n".join([DESCRIPTION.format(self._most), *offered]), PARAMETERS), self._run)]

    async def close(self) -> None:
        if self._kernel:
            await self._kernel.close()
        self._scratch.cleanup()

    @property
    def _functions(self) -> dict[str, KernelFunction]:
        return {each.name: each for extension in self.session.extensions for each in extension.kernel_functions()}

    async def _run(self, arguments: Json) -> Output:
        code, timeout = arguments.get("code"), seconds_of(arguments)
        if not isinstance(code, str):
            raise ToolError("`code` must be a string.")
        kernel, failed, notes = await self._started(), True, []
        if not self._told:
            kernel.print(f"{NEW}\n".encode())
        try:
            if kernel.alive:
                await kernel.send("run", code=code)
                failed = await self._until_done(kernel, timeout)
        except TimeoutError:
            notes.append("[interrupted: too much output]" if kernel.flooded else f"[interrupted after {timeout:g} s]")
            await self._interrupt(kernel)
        except asyncio.CancelledError:
            await self._interrupt(kernel)
            self._told = kernel.alive
            raise
        if kernel.fault:
            await kernel.close()
            raise kernel.fault
        self._told, images = True, kernel.take_images()
        kernel.print("".join(f"\n{note}" for note in (notes if kernel.alive else [*notes, LOST])).encode())
        # Background tasks go on printing, so the result gets a file of its own.
        complete = self._spool.replace(self._spool.with_name("printed"))
        text, whole = await asyncio.to_thread(head_and_tail, complete, self._most)
        text = text or ("(image)" if images else "(no output)")
        return Output(text, failed, None if whole else complete, self._most, images)

    async def _started(self) -> Connection:
        if self._kernel and self._kernel.alive:
            return self._kernel
        if self._kernel:
            # It may have died between cells.
            self._told = self._told and self._kernel.ended.empty()
            await self._kernel.close()
        kernel = self._kernel = await Connection.start(self._shell, self._functions, self._spool)
        ready = False
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(START_SECONDS):
                    ready = not await kernel.ended.get()
        finally:
            if not ready:
                await kernel.close()
        return kernel

    async def _until_done(self, kernel: Connection, timeout: float) -> bool:
        """Whether the cell failed. Its clock stands still while child agents work."""
        while timeout > 0 and not kernel.flooded:
            started = time.monotonic()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(min(timeout, TICK)):
                    return await kernel.ended.get()
            timeout -= 0 if kernel.calls else time.monotonic() - started
        raise TimeoutError

    async def _interrupt(self, kernel: Connection) -> None:
        """First the cell alone, then also the processes that it waits for. Only if both fail is the kernel killed."""
        stopped = False
        try:
            for group in (False, True):
                if not stopped:
                    await kernel.send("interrupt", group=group)
                    with contextlib.suppress(TimeoutError):
                        async with asyncio.timeout(GRACE_SECONDS):
                            await kernel.ended.get()
                        stopped = True
        finally:
            if not stopped:
                await kernel.close()
