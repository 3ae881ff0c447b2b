"""What a container is, and what a back end must do to provide one."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

MIB = 1024 * 1024
WORKSPACE = "/workspace"
UID = 1000
HOSTNAME = "sandbox"
RUNTIME = "/opt/pcbench"
"""Where a writable container has the pinned runtime, so that its image needs no Python or tar."""

# Reads the supervisor from the stream, so that a user's own image needs no file of ours.
BOOTSTRAP = ["python3", "-ISc", "import sys;r=sys.stdin.buffer;exec(r.read(int(r.readline())))"]


@dataclass(frozen=True)
class Limits:
    memory: int = 2048 * MIB
    """Bytes, over all processes."""
    processes: int = 256
    disk: int = 1024 * MIB
    """Bytes in each of /workspace and /tmp. Both live in memory and vanish with the container."""
    shared_memory: int = 64 * MIB
    cpus: float | None = None
    """Only Docker applies it."""


@dataclass(frozen=True)
class Root:
    """A root filesystem that a back end has made ready."""

    digest: str
    location: str
    """A folder or an image, as the back end needs."""
    packages: tuple[str, ...] = ()
    config: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """An image's own settings under Docker's names, such as `User` and `WorkingDir`."""


@dataclass(frozen=True)
class Spec:
    root: Root
    read_only: Mapping[str, Path] = field(default_factory=dict)
    """Container path to host folder. What the host adds there later appears in the container."""
    limits: Limits = Limits()
    workspace: Path | None = None
    """A host folder to work in, with no limit on its size. An attempt never has one."""
    workdir: str = WORKSPACE
    """Where each command starts."""
    environment: Mapping[str, str] = field(default_factory=dict)
    """Variables for every command, over the usual ones and the image's."""
    network: bool = False
    """Reach what the host reaches, with its certificates. `network.package_settings` gives its indexes and proxies."""
    writable: bool = False
    """Run an image as it was built, on Docker: commands are root's, with only `environment` as their variables, and
    may add `limits.disk` bytes anywhere."""


class Reader(Protocol):
    async def readline(self) -> bytes: ...

    async def readexactly(self, n: int) -> bytes: ...


@dataclass(frozen=True)
class Link:
    """The standard input and output of a container's first process."""

    reader: Reader
    writer: asyncio.StreamWriter
    destroy: Callable[[], Awaitable[str]]
    """Ends the container, waits until it is gone, and returns what it wrote to standard error."""
    rlimits: Mapping[str, int] = field(default_factory=dict)
    """Limits that this back end leaves to the supervisor."""
    tar: str = "tar"
    """The command for GNU tar."""
    written: Callable[[], Awaitable[int]] | None = None
    """Measures the bytes written, where no file system limits them."""


class Backend(Protocol):
    name: str
    platform: str
    """The conda platform that its containers run, such as `linux-64`."""

    async def adopt(self, runtime: Root) -> Root:
        """Make a runtime that is built in the cache usable."""

    async def image(self, name: str) -> Root:
        """A user's own Docker image."""

    async def pull(self, name: str, seconds: float) -> Root:
        """An image, from its registry unless it is here already."""

    async def build(self, context: Path, tag: str, network: bool, seconds: float) -> Root:
        """An image from a folder with a Dockerfile."""

    async def launch(self, spec: Spec) -> Link:
        """Start `BOOTSTRAP` as process 1 of a new container."""
