"""All that an attempt knows of its model."""

import contextlib
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol

from arms.definition import Arm
from harness.gateway.endpoints import Endpoint, Upstream
from harness.tasks.protocol import PreparedTask, Workspace
from reports.data.schema import AttemptKey


@dataclass(frozen=True)
class Caller:
    """The attempt that is about to call a model."""

    key: AttemptKey
    task: PreparedTask
    arm: Arm
    workspace: Workspace


class Model(Protocol):
    @property
    def endpoint(self) -> Endpoint: ...
    @property
    def patience(self) -> int:
        """What every time limit is multiplied by."""

    @property
    def interactive(self) -> bool:
        """Whether someone answers by hand. The agent then has no time limit."""

    def start(self) -> AbstractAsyncContextManager[None]:
        """Entered once on each machine, before any clock runs."""

    def connect(self, caller: Caller) -> AbstractAsyncContextManager[Upstream]:
        """Where the gateway sends one attempt's calls."""


@dataclass(frozen=True)
class LiveModel:
    """A provider's model."""

    endpoint: Endpoint
    patience = 1
    interactive = False

    def start(self) -> AbstractAsyncContextManager[None]:
        return contextlib.nullcontext()

    @contextlib.asynccontextmanager
    async def connect(self, caller: Caller) -> AsyncIterator[Upstream]:
        assert self.endpoint.upstream
        yield self.endpoint.upstream
