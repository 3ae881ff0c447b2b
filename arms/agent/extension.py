"""How anything is added to the agent. Each hook gets the output of the extension loaded before it."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from arms.agent.session import KernelFunction, Purpose, Session
from prime_context.wire.records import Assistant, Image, Json, Message, Reply, Tool, ToolCall, ToolResult

Origin = Literal["user", "wake"]
Command = Callable[[str], Awaitable[str]]
"""Gets the rest of the line, and returns what to tell the user."""


class ToolError(Exception):
    """A call that the model got wrong. It is told why, and carries on."""


class CommandError(Exception):
    """A slash command that the user got wrong. The message is one line."""


@dataclass(frozen=True)
class Output:
    text: str
    is_error: bool = False
    complete: Path | None = None
    """All that the tool printed, if `text` is only its head and tail. The file lasts until the tool's next call."""
    most: int = 0
    """The number of characters that `complete` was cut to."""
    images: tuple[Image, ...] = ()


@dataclass(frozen=True)
class Block:
    reason: str


@dataclass(frozen=True)
class Wake:
    """A hidden message that sets the agent to work again."""

    kind: str
    text: str
    delay: float = 0
    """Seconds to wait first. If the user speaks meanwhile, the wake is dropped."""


@dataclass(frozen=True)
class AgentTool:
    definition: Tool
    run: Callable[[Json], Awaitable[Output]]


class Extension:
    """Every hook does nothing until it is overridden."""

    session: Session

    def attach(self, session: Session) -> None:
        """Called once, before any other hook, with the conversation's `session`."""
        self.session = session

    def tools(self) -> Sequence[AgentTool]:
        return ()

    def commands(self) -> Mapping[str, Command]:
        """Slash commands by name, such as `/threads`."""
        return {}

    def kernel_functions(self) -> Sequence[KernelFunction]:
        return ()

    async def incoming(self, text: str) -> str:
        """Change the `text` of a prompt or a hidden message before it is stored."""
        return text

    async def before_agent_start(self, system_prompt: str, origin: Origin) -> str:
        """Change the `system_prompt` of one run. `origin` says whether the user or a wake began it."""
        return system_prompt

    async def agent_start(self, origin: Origin) -> None:
        """The run's first message, from `origin`, has been stored. A hidden message added here follows it."""

    async def tool_call(self, call: ToolCall) -> ToolCall | Block:
        """Return the `call` to make, or a `Block`. Raising blocks it too."""
        return call

    async def tool_result(self, call: ToolCall, output: Output) -> Output:
        """Change the `output` of `call` before it is stored or shown."""
        return output

    async def context(self, messages: list[Message], purpose: Purpose) -> list[Message]:
        """Replace the `messages` of one request, which is made for `purpose`. The transcript stays as it is."""
        return messages

    async def replied(self, reply: Reply, purpose: str) -> None:
        """Observe each `reply` of the model. `purpose` tells ordinary work from summaries and side calls."""

    async def turn_end(self, reply: Reply, results: Sequence[ToolResult]) -> None:
        """Observe a `reply` and the `results` of its tool calls. A hidden message may be added."""

    async def agent_end(self, final: Assistant | None) -> None:
        """The model has nothing more to do. `final` is its last reply, or None if the run was stopped or failed."""

    async def wake(self) -> Wake | None:
        """Asked whenever the agent is idle, also after a command. The first `Wake` that is returned is used."""
        return None

    async def moved(self) -> None:
        """The conversation is now on another branch, so state that was read from the transcript is stale."""

    async def close(self) -> None:
        """Finish, and let go of whatever the extension holds."""
