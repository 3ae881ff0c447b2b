"""What a run and its workers say to each other. They are pickled, as everything that dask carries is."""

import asyncio
import hashlib
import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

from arms.definition import Arm
from harness.run.experiment import Setup
from harness.run.spec import RunSpec
from harness.run.workers import Status
from harness.store.journal import Entry
from harness.store.records import Result
from harness.tasks.contents import files_in
from harness.tasks.kit.folder import KIT
from reports.data.schema import AttemptKey, RunInfo

SIZE_BYTES = 8


def frame(message: object) -> bytes:
    data = pickle.dumps(message)
    return len(data).to_bytes(SIZE_BYTES) + data


async def read_message(reader: asyncio.StreamReader) -> object:
    """Raises EOFError when the other side has gone."""
    return pickle.loads(await reader.readexactly(int.from_bytes(await reader.readexactly(SIZE_BYTES))))


def build() -> str:
    """A worker's first message. It covers the code, or an edit to the engine could go unmeasured on old workers."""
    digest, packages = hashlib.sha256(), Path(__file__).parents[2]
    for folder in (KIT, *(packages / name for name in ("arms", "harness", "prime_context", "reports"))):
        for path in files_in(folder, skip=("corpus",)):
            if path.suffix in (".py", ".js", ".mjs", ".ts"):
                digest.update(path.read_bytes())
    return f"pcbench {version('pcbench')} ({digest.hexdigest()[:8]})"


# To a worker


@dataclass(frozen=True)
class Order:
    """Comes after the trees that it names."""

    spec: RunSpec
    started: datetime
    tasks: Sequence[str]
    """Their names. One that is not a tree is built in."""
    arms: Sequence[Arm]
    trees: Mapping[str, str]
    """The tree of each task that travels, by its name, and of each path that an arm names."""


@dataclass(frozen=True)
class Start:
    key: AttemptKey


@dataclass(frozen=True)
class Interrupt:
    key: AttemptKey


@dataclass(frozen=True)
class Confirmed:
    """Answers the oldest `Confirm`."""

    spent: float
    """By the whole run."""
    problem: str | None
    """Why the attempt's journal could not be kept."""
    halted: str | None
    """Why the run may spend nothing more."""


# From a worker


@dataclass(frozen=True)
class Ready:
    setup: Setup
    info: RunInfo
    """The experiment as the worker understood it."""


@dataclass(frozen=True)
class Unable:
    reason: str


@dataclass(frozen=True)
class Noted:
    key: AttemptKey
    entry: Entry


@dataclass(frozen=True)
class Confirm:
    key: AttemptKey


@dataclass(frozen=True)
class Progress:
    under_way: dict[AttemptKey, Status]
    worst_lag: float


@dataclass(frozen=True)
class Finished:
    """Comes after the attempt's files."""

    key: AttemptKey
    result: Result
