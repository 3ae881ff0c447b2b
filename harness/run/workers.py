"""A site is a machine that runs attempts: this one, or a worker of a cluster, which is a `LocalSite` to itself."""

import asyncio
import contextlib
import os
import platform
import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from harness.attempt.attempt import Attempt, Bench
from harness.errors import BadInput, Fault
from harness.gateway.accounts import Budget
from harness.models.manual import Desk
from harness.models.scripted import Scripted
from harness.models.simulated import Player
from harness.run.experiment import Experiment, Setup, is_built_in
from harness.sandbox.choose import open_sandbox
from harness.sandbox.programs import install_program
from harness.store.records import attempt_name
from harness.tasks.kit.judge import check_names
from harness.tasks.kit.staging import SEED, ReadyTask
from reports.data.schema import AttemptKey

TICK = 0.05
ASLEEP_SECONDS = 30
"""A longer gap between two ticks means that the machine slept, or that the process was suspended."""


@dataclass(frozen=True)
class Status:
    """Of an attempt under way."""

    doing: str = "starting"
    calls: int = 0
    spent: float = 0.0


class Site(Protocol):
    setup: Setup
    lost: str | None
    """Why it can run nothing more."""
    worst_lag: float
    """The longest that its event loop was held up, in seconds."""

    async def run(self, key: AttemptKey, folder: Path) -> None:
        """Run an attempt into a new folder on this machine, journalling its calls there as they are made."""

    def under_way(self) -> dict[AttemptKey, Status]: ...


class LocalSite:
    def __init__(self, experiment: Experiment, tasks: Sequence[ReadyTask], bench: Bench) -> None:
        sandbox, machine = tasks[0].sandbox, f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
        runtimes = {ready.task.name: ready.root.digest for ready in tasks}
        self.setup = Setup(sandbox.backend.name, machine, list(sandbox.base.packages), runtimes)
        self.lost: str | None = None
        self.worst_lag = 0.0
        self.desk = Desk()
        self._experiment = experiment
        self._tasks = {ready.task.name: ready for ready in tasks}
        self._arms = {arm.name: arm for arm in experiment.arms}
        self._bench = bench
        self._running: dict[asyncio.Task[object], Attempt] = {}

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, experiment: Experiment, budget: Budget) -> AsyncIterator["LocalSite"]:
        tasks = await _prepare(experiment)
        async with Bench.open(experiment.models, experiment.caps) as bench:
            site = cls(experiment, tasks, replace(bench, budget=budget))
            watcher = asyncio.create_task(site._watch_clock())
            try:
                yield site
            finally:
                watcher.cancel()

    async def run(self, key: AttemptKey, folder: Path) -> None:
        attempt = Attempt(self._bench, self._tasks[key.task], self._arms[key.arm], key, folder, self._player(key))
        work = asyncio.create_task(attempt.run())
        self._running[work] = attempt
        try:
            await asyncio.wait([work])
        finally:
            _interrupt(work, "the harness stopped")
            await asyncio.wait([work])
            del self._running[work]
        if not work.cancelled():
            work.result()

    def under_way(self) -> dict[AttemptKey, Status]:
        return {
            each.key: Status(each.doing, len(each.account.calls), each.account.spent) if each.account else Status()
            for each in self._running.values()
        }

    def _player(self, key: AttemptKey) -> Player | None:
        kind = self._experiment.model.kind
        if kind == "scripted":
            return Scripted(self._experiment.walkthroughs[key.task].steps)
        return self.desk.player(attempt_name(key)) if kind == "manual" else None

    async def _watch_clock(self) -> None:
        while True:
            # The wall clock, because the monotonic one stands still in sleep.
            before, due = time.time(), time.monotonic() + TICK
            await asyncio.sleep(TICK)
            if (gap := time.time() - before) < ASLEEP_SECONDS:
                self.worst_lag = max(self.worst_lag, time.monotonic() - due)
            # The provider's cache has gone cold, and the attempts' times mean nothing. A manual one has neither.
            elif self._experiment.model.kind != "manual":
                for work in self._running:
                    _interrupt(work, f"the machine slept for {gap:.0f} s")


def _interrupt(work: asyncio.Task[object], reason: str) -> None:
    # Only once: a second cancellation would cut short the removal of containers.
    if not work.cancelling():
        work.cancel(reason)


async def _prepare(experiment: Experiment) -> list[ReadyTask]:
    options = experiment.options
    sandbox = await open_sandbox("docker" if options.image and options.sandbox == "auto" else options.sandbox)
    tasks = [await ReadyTask.prepare(task, sandbox, options.image) for task in experiment.tasks]
    # A slip in a user's own task should show before money is spent on it.
    for ready in tasks:
        if not is_built_in(ready.task):
            try:
                await ready.fixture(SEED)
                await check_names(ready)
            except Fault as fault:
                raise BadInput(str(fault)) from fault
    for arm in experiment.arms:
        await install_program(arm.needs, sandbox.backend.platform)
        arm.prepare(experiment.models[arm.name].api)
    return tasks
