"""The `bash` tool."""

import asyncio
import math
import os
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

from arms.agent.extension import AgentTool, Extension, Output, ToolError
from arms.protocols import Exit, Shell
from prime_context.wire.records import Json, Tool

MOST_CHARACTERS = 60_000
MOST_LINES = 2_000
DEFAULT_SECONDS = 120
MARKER_ROOM = 100

TOOL = Tool(
    name="bash",
    description=(
        "Run a bash command in /workspace and return its output. Each call is a new shell; files and background "
        f"processes last. Output over {MOST_LINES} lines or {MOST_CHARACTERS} characters loses its middle."
    ),
    parameters={
        "type": "object",
        "properties": {
            "command": {"type": "string"},
            "timeout": {"type": "number", "description": f"Seconds until it is killed; default {DEFAULT_SECONDS}"},
        },
        "required": ["command"],
    },
)


class Bash(Extension):
    def __init__(self, shell: Shell, most_characters: int | None = None) -> None:
        self._most = most_characters or MOST_CHARACTERS
        self._shell = shell
        self._scratch = tempfile.TemporaryDirectory(prefix="pcbench-")

    def tools(self) -> Sequence[AgentTool]:
        description = TOOL.description.replace(str(MOST_CHARACTERS), str(self._most))
        return [AgentTool(replace(TOOL, description=description), self._run)]

    async def close(self) -> None:
        self._scratch.cleanup()

    async def _run(self, arguments: Json) -> Output:
        command, timeout = arguments.get("command"), seconds_of(arguments)
        if not isinstance(command, str):
            raise ToolError("`command` must be a string.")
        spool = Path(self._scratch.name, "output")
        with spool.open("w+b") as file:
            ended = await self._shell.run(command, file, timeout)
            if ending := _ending(ended, timeout):
                file.seek(max(file.tell() - 1, 0))
                file.write(ending.encode() if file.read(1) in (b"", b"\n") else f"\n{ending}".encode())
        read = partial(head_and_tail, spool, self._most)
        # Handing a short output to a thread takes longer than reading it.
        text, whole = read() if spool.stat().st_size < self._most else await asyncio.to_thread(read)
        return Output(text or "(no output)", bool(ending), None if whole else spool, self._most)


def seconds_of(arguments: Json) -> float:
    timeout = arguments.get("timeout") or DEFAULT_SECONDS
    if not isinstance(timeout, int | float) or not 0 < timeout < math.inf:
        raise ToolError("`timeout` must be a number of seconds.")
    return timeout


def _ending(ended: Exit, timeout: float) -> str:
    if ended.killed_for == "time":
        return f"[timed out after {timeout:g} s]"
    status = f"[exit status {ended.status}]" if ended.status else ""
    return f"[killed: too much output]\n{status}".strip() if ended.killed_for else status


def head_and_tail(path: Path, most: int = MOST_CHARACTERS) -> tuple[str, bool]:
    with path.open("rb") as file:
        return cut_middle(file, most)


def cut_middle(file: BinaryIO, most: int) -> tuple[str, bool]:
    """As much of a file as the model may see, and whether that is all of it. Memory does not grow with the file."""
    # Enough bytes for the limit in characters, whatever they are.
    span = 4 * most
    start, size = _decode(file.read(span)), file.seek(0, os.SEEK_END)
    if size <= span and len(start) <= most and start.removesuffix("\n").count("\n") < MOST_LINES:
        return start, True
    file.seek(max(size - span, 0))
    end = _decode(file.read())
    file.seek(0)
    ends = sum(block.count(b"\n") for block in iter(partial(file.read, 2**20), b""))
    characters, lines = (most - MARKER_ROOM) // 2, MOST_LINES // 2 - 1
    head, tail = start[:characters].split("\n"), end[-characters:].split("\n")
    # Lines that the character limit cut in two go, unless they are all there is.
    head, tail = head[:-1][:lines] or head, (tail[1:] if any(tail[1:]) else tail)[-lines:]
    first, last = len(head) + 1, ends + 1 - len(tail)
    what = f"lines {first}-{last}" if first <= last else "the middle"
    return "\n".join([*head, f"[cut: {what} of an output of {size} bytes]", *tail]), False


def _decode(data: bytes) -> str:
    # Some providers refuse NUL.
    return data.decode(errors="replace").replace("\0", "\ufffd")
