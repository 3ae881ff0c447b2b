"""How anything is added to the agent. Each hook gets the output of the extension loaded before it."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from arms.agent.transcript import Transcript
from prime_context.wire.records import Assistant, Json, Message, Tool, ToolCall, ToolResult

Origin = Literal["user", "wake"]
Purpose = Literal["solve", "compaction"]


class ToolError(Exception):
    """A call that the model got wrong. It is told why, and carries on."""


@dataclass(frozen=True)
class Output:
    text: str
    is_error: bool = False
    complete: Path | None = None
    """All that the tool printed, if `text` is only a part. The file lasts until the tool's next call."""


@dataclass(frozen=True)
class Block:
    reason: str


@dataclass(frozen=True)
class AgentTool:
    definition: Tool
    run: Callable[[Json], Awaitable[Output]]


class Extension:
    """Every hook does nothing until it is overridden."""

    def tools(self) -> Sequence[AgentTool]:
        return ()

    def commands(self) -> Mapping[str, Callable[[str, Transcript], Awaitable[None]]]:
        """Slash commands by name, such as `/threads`. Each gets the rest of the line."""
        return {}

    async def before_agent_start(self, system_prompt: str, origin: Origin) -> str:
        return system_prompt

    async def tool_call(self, call: ToolCall) -> ToolCall | Block:
        """Rewrite a call or block it. Raising blocks it too."""
        return call

    async def tool_result(self, call: ToolCall, output: Output) -> Output:
        """Change a result before it is stored or shown."""
        return output

    async def context(self, messages: list[Message], purpose: Purpose) -> list[Message]:
        """Replace the messages of one request. The transcript stays as it is."""
        return messages

    async def turn_end(self, reply: Assistant, results: Sequence[ToolResult], transcript: Transcript) -> None:
        """Observe a reply and its results. The transcript takes hidden messages and custom entries."""

    def close(self) -> None:
        """Let go of whatever the extension holds."""
