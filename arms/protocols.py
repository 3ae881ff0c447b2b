"""What an arm is given, and what it gives back. The harness knows nothing else about an arm."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, TYPE_CHECKING, Literal, Protocol

# The command line imports this module, and should not wait for the engine to load.
if TYPE_CHECKING:
    from prime_context.wire.apis import ApiName

Effort = Literal["default", "none", "minimal", "low", "medium", "high", "xhigh", "max"]

PURPOSE_HEADER = "x-pcbench-purpose"
"""Tells the gateway what a call is for. Without it, the purpose is `solve`."""
RECOVERY_TOOL = "prime_context"
"""A reply that calls only this tool is metered as a recovery."""
TRANSCRIPT = "transcript.jsonl"
"""In the attempt's folder, in the version 3 format of pi."""
PROGRAM = "/opt/arm"
"""Where a container has what its arm needs. It is not on the PATH, so a task's tools are the same for all arms."""


class ArmError(Exception):
    """The arm's own program broke down, which fails the attempt."""


class NotApplied(ArmError):
    """What sets the arm apart did not take effect. That stops the run, which would compare an arm with itself."""


@dataclass(frozen=True)
class Needs:
    """An arm's own program, installed before any clock runs and mounted read-only at `place`."""

    packages: tuple[str, ...] = ()
    """From conda-forge."""
    pip: tuple[str, ...] = ()
    """From PyPI, for a Python 3.12 that comes with them."""
    npm: tuple[str, ...] = ()
    """From npm, into `node_modules`, for a Node that comes with them."""
    locks: Path | None = None
    """A folder that may pin them, in `packages.<platform>.lock` and `package-lock.json`."""
    mounts: Mapping[str, Path] = field(default_factory=dict)
    """Further read-only mounts: container path to host path."""
    place: str = PROGRAM
    others: tuple["Needs", ...] = ()
    """Programs that are installed apart, so that adding one changes nothing in the agent's own."""


@dataclass(frozen=True)
class Expectation:
    """Something that an arm's requests must hold, or its treatment was not applied."""

    what: str
    """Names the cause for the user, such as "the file CLAUDE.md" or "the MCP server docs"."""
    kind: Literal["text", "tool", "tool_prefix"]
    """Whether `value` is text in a request, the name of an offered tool, or the start of such a name."""
    value: str


class Exit(Protocol):
    @property
    def status(self) -> int: ...

    @property
    def killed_for(self) -> Literal["time", "output"] | None: ...


class Process(Protocol):
    """A command that is still running. What it prints must be read, or it holds up the whole container."""

    @property
    def status(self) -> int | None:
        """Known once `read` has come to the end."""

    async def write(self, data: bytes) -> None: ...

    async def end_input(self) -> None: ...

    async def read(self) -> bytes:
        """The next of its standard output and error, which share a pipe. Empty once it has ended."""

    def close(self) -> None:
        """Kill it, with every process that it started."""


class Shell(Protocol):
    async def run(self, command: str, output: IO[bytes], timeout: float) -> Exit:
        """Run a bash command in the attempt's container. Past a limit, its whole process tree is killed."""

    async def spawn(self, command: str) -> Process:
        """Start a bash command there, and leave it running."""

    async def expose(self, host_port: int) -> int:
        """Make a port of the host's loopback appear on the container's. Returns its number there."""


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
    window_was_set: bool = False
    """By the user. If not, an agent that knows the model keeps its own figure."""
    simulated: bool = False


@dataclass(frozen=True)
class Surroundings:
    shell: Shell
    model: ModelAccess
    folder: Path
    """The attempt's own folder on the host, for a transcript and the like."""
    forced_compaction: bool = False
    """Whether the task will call `compact`."""


class Conversation(Protocol):
    async def prompt(self, text: str) -> None:
        """Give the agent a user's message, and return when it is idle."""

    async def compact(self) -> None: ...

    async def close(self) -> None: ...
