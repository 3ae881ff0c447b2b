"""What an arm is given, and what it gives back. The harness knows nothing else about an arm."""

from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, Literal, Protocol

# The command line imports this module, and should not wait for the engine to load.
if TYPE_CHECKING:
    from prime_context.wire.apis import ApiName

Effort = Literal["default", "none", "minimal", "low", "medium", "high", "xhigh", "max"]

PURPOSE_HEADER = "x-pcbench-purpose"
"""Tells the gateway what a call is for. Without it, the purpose is `solve`."""


class Exit(Protocol):
    @property
    def status(self) -> int: ...

    @property
    def killed_for(self) -> Literal["time", "output"] | None: ...


class Shell(Protocol):
    async def run(self, command: str, output: IO[bytes], timeout: float) -> Exit:
        """Run a bash command in the attempt's container. Past a limit, its whole process tree is killed."""


@dataclass(frozen=True)
class ModelAccess:
    """The gateway, as one attempt may use it."""

    url: str
    """Without the `/v1`."""
    token: str
    api: "ApiName"
    provider: str
    model: str
    effort: str | None
    window: int
    """Tokens."""


@dataclass(frozen=True)
class Surroundings:
    shell: Shell
    model: ModelAccess
    folder: Path
    """The attempt's own folder on the host, for a transcript and the like."""


class Conversation(Protocol):
    async def prompt(self, text: str) -> None:
        """Give the agent a user's message, and return when it is idle."""

    async def compact(self) -> None: ...

    async def close(self) -> None: ...
