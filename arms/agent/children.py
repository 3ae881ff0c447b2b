"""`rlm`: a child agent with a fresh context, in the same container and on the same account."""

import asyncio
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path

from arms.agent.client import ModelError
from arms.agent.extension import Extension, ToolError
from arms.agent.loop import Agent
from arms.agent.session import KernelFunction
from arms.agent.transcript import Start, write_transcript

MOST_DEPTH = 2
"""An agent may have children and grandchildren."""
MOST_AT_ONCE = 4


class Children(Extension):
    def __init__(self, folder: Path, start: Callable[[Path], Agent]) -> None:
        self._folder = folder
        self._start = start
        self._places = asyncio.Semaphore(MOST_AT_ONCE)

    def kernel_functions(self) -> Sequence[KernelFunction]:
        description = (
            "has a child agent, which shares your files but not this conversation, do a job; returns its reply"
        )
        rlm = KernelFunction("rlm", ("prompt",), description, self._run)
        return [rlm] if len(self.session.chain) <= MOST_DEPTH else []

    async def _run(self, prompt: str) -> str:
        if not prompt.strip():
            raise ToolError("the prompt is empty")
        async with self._places:
            parent = self.session.transcript.tree
            start = Start(parent.header.get("cwd", "/workspace"), parent, child=True, id=str(uuid.uuid4()))
            self._folder.mkdir(exist_ok=True)
            child = self._start(write_transcript(self._folder / f"{start.id}.jsonl", start))
            try:
                # Not `prompt`: slash commands are the user's.
                await child.run(prompt)
            except ModelError as error:
                raise ToolError(f"the child's model call failed: {error}") from error
            finally:
                await child.close()
        return child.final.text if child.final else ""
