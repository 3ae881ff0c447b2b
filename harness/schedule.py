"""Works through a plan: pairs start together, errors run again, and a run of faults or an empty budget stops it."""

import asyncio
import itertools
import random
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from arms.definition import Arm
from harness.attempt import Attempt, Bench
from harness.gateway.local import Player
from harness.records import Result, attempt_name
from harness.tasks.staging import ReadyTask
from reports.schema import AttemptKey, RunInfo

ERROR_RERUNS = 2
FAULTS_IN_A_ROW = 8


@dataclass(frozen=True)
class Pair:
    ready: ReadyTask
    arms: Sequence[Arm]
    """In the order in which they start."""
    repeat: int


def make_plan(tasks: Sequence[ReadyTask], arms: Sequence[Arm], info: RunInfo) -> list[Pair]:
    """Every task once before any twice, and long tasks first, so that the run does not end waiting for one."""
    rng, tasks = random.Random(info.seed), sorted(tasks, key=lambda ready: -ready.task.seconds)
    return [Pair(ready, rng.sample(arms, len(arms)), n) for n in range(1, info.repeats + 1) for ready in tasks]


@dataclass
class Schedule:
    bench: Bench
    folder: Path
    info: RunInfo
    player_for: Callable[[AttemptKey], Player | None]
    on_finish: Callable[[Result], None]
    running: list[Attempt] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    stopped: str | None = None
    _pair_costs: list[float] = field(default_factory=list)
    _faults: int = 0

    async def run(self, plan: Sequence[Pair]) -> None:
        waiting, slots = deque(plan), asyncio.Semaphore(self.info.concurrency)
        width = max(self.info.concurrency // len(plan[0].arms), 1)
        async with asyncio.TaskGroup() as group:
            under_way: set[asyncio.Task[None]] = set()
            while waiting and not self.stopped:
                if len(under_way) < width and self._affordable(len(under_way) + 1):
                    under_way.add(group.create_task(self._pair(waiting.popleft(), slots)))
                elif under_way:
                    _, under_way = await asyncio.wait(under_way, return_when=asyncio.FIRST_COMPLETED)
                else:
                    self.stopped = f"the budget of ${self.bench.budget.caps.run_usd:g} cannot cover another pair"

    def _affordable(self, pairs: int) -> bool:
        """Going by what the finished pairs cost."""
        return self.bench.budget.covers(pairs * sum(self._pair_costs) / max(len(self._pair_costs), 1))

    async def _pair(self, pair: Pair, slots: asyncio.Semaphore) -> None:
        async with asyncio.TaskGroup() as group:
            sides = [group.create_task(self._side(pair, arm, slots)) for arm in pair.arms]
        self._pair_costs.append(sum(side.result() for side in sides))

    async def _side(self, pair: Pair, arm: Arm, slots: asyncio.Semaphore) -> float:
        """One arm's attempts at a task, and what they cost."""
        cost, outcomes = 0.0, Counter[str]()
        async with slots:
            for number in itertools.count(1):
                if self.stopped:
                    break
                key = AttemptKey(task=pair.ready.task.name, arm=arm.name, repeat=pair.repeat, attempt=number)
                row = (await self._attempt(pair, arm, key)).attempt
                cost += row.known_cost_usd
                self._faults = self._faults + 1 if row.outcome == "error" else 0
                if self._faults >= FAULTS_IN_A_ROW:
                    self.stopped = self.stopped or f"{FAULTS_IN_A_ROW} attempts in a row ended in a fault: {row.error}"
                if row.outcome == "interrupted":
                    self.stopped = self.stopped or row.error
                outcomes["error" if row.outcome == "error" else "result"] += 1
                tried = outcomes["error"] > ERROR_RERUNS or outcomes["result"] > self.info.retry_failed
                if tried or row.outcome == "pass":
                    break
        return cost

    async def _attempt(self, pair: Pair, arm: Arm, key: AttemptKey) -> Result:
        attempt = Attempt(self.bench, pair.ready, arm, key, self.folder / attempt_name(key), self.player_for(key))
        self.running.append(attempt)
        try:
            return await attempt.run()
        finally:
            self.running = [other for other in self.running if other is not attempt]
            if attempt.result:
                self.results.append(attempt.result)
                self.on_finish(attempt.result)
