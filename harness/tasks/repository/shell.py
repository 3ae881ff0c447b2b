"""What the steps that prepare a repository have in common: running a script, and keeping its result in the cache."""

import os
import re
from collections.abc import Awaitable, Callable, Iterable
from io import BytesIO
from pathlib import Path
from typing import IO

from harness.cache import built_once, cache_area
from harness.errors import Fault
from harness.sandbox.container import Container
from harness.sandbox.files import NOBODY
from harness.sandbox.spec import MIB

SECONDS = 1800
MOST_OUTPUT = 16 * 1024 * MIB
_ERRORS = "/dev/shm/errors"


class StepFailed(Fault):
    """The container works, but a script in it failed."""


async def step(container: Container, doing: str, script: str, stdin: IO[bytes] | None = None) -> bytes:
    """Run a script that stops at its first error. Gives its standard output."""
    output = BytesIO()
    await _run(container, doing, script, stdin, output, 256 * MIB)
    return output.getvalue()


async def step_into(file: Path, container: Container, doing: str, script: str) -> None:
    """The same, with the output in a file that other containers can read."""
    file.parent.mkdir(exist_ok=True)
    file.parent.chmod(0o755)
    with file.open("wb") as output:
        await _run(container, doing, script, None, output, MOST_OUTPUT)
    file.chmod(0o644)


async def _run(
    container: Container, doing: str, script: str, stdin: IO[bytes] | None, output: IO[bytes], most: int
) -> None:
    ended = await container.run(f"set -eo pipefail; exec 2>{_ERRORS}\n{script}", output, SECONDS, stdin, most)
    if ended.killed_for:
        raise StepFailed(f"{doing} took too much {ended.killed_for}")
    if ended.status:
        _, said = await container.capture(f"tail -c 2000 {_ERRORS}")
        raise StepFailed(f"{doing} failed: {complaint(said) or f'status {ended.status}'}")


def complaint(text: str) -> str:
    """The part of a program's output that is likeliest to name the cause, on one line."""
    if first := re.search(r"(?im)^\W*(npm error|error\b|fatal\b|E   |\w+Error:)", text):
        return " ".join(text[first.start() :].split())[:400]
    return " ".join(text.split())[-400:]


def split_paths(listing: bytes) -> list[str]:
    return [os.fsdecode(path) for path in listing.split(b"\0") if path]


def joined_paths(paths: Iterable[str]) -> BytesIO:
    return BytesIO(b"".join(os.fsencode(path) + b"\0" for path in paths))


def private_area() -> Path:
    """The part of the cache that holds users' code. Only its owner, and containers, can enter it."""
    area = cache_area("repositories", 0o700)
    if os.geteuid() == 0:
        os.chown(area, NOBODY, NOBODY)
    return area


async def cached(name: str, build: Callable[[Path], Awaitable[None]]) -> Path:
    async def build_readable(folder: Path) -> None:
        folder.chmod(0o755)
        await build(folder)

    return await built_once(private_area() / name, build_readable)
