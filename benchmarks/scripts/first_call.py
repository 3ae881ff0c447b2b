"""Times how long each arm takes from its container's start to its first model call.

    python benchmarks/scripts/first_call.py [--sandbox docker] [ARM]...

The first round fills the caches and is left out. The model is a script that ends the stage at once.
"""

import argparse
import asyncio
import contextlib
import os
import statistics
import time
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from arms.definition import load_arms
from harness.attempt.unrecorded import rehearse
from harness.gateway.endpoints import simulated_endpoint
from harness.models.simulated import Move, Player, SinglePlayerModel
from harness.sandbox.choose import open_sandbox
from harness.tasks.find import select_tasks
from harness.tasks.protocol import PreparedTask, TaskContext, Workspace
from prime_context.wire.records import Assistant, Request

ARMS = ["claude-code", "claude-code-context", "codex", "codex-context"]
TASK, ROUNDS = "01-household-expenses", 5


@dataclass
class Stopwatch(Player):
    """Stands in for the task, to see its container start, and for the model, to see the first call."""

    prepared: PreparedTask
    started: float = 0.0
    seconds: float | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self.prepared, name)

    @contextlib.asynccontextmanager
    async def workspace(self, mounts: Mapping[str, Path], patience: int) -> AsyncIterator[Workspace]:
        self.started = time.monotonic()
        async with self.prepared.workspace(mounts, patience) as workspace:
            yield workspace

    async def move(self, request: Request) -> Move:
        self.seconds = self.seconds or time.monotonic() - self.started
        return Move(Assistant("Done."))


async def main(names: list[str], sandbox: str) -> None:
    [task] = select_tasks([TASK])
    async with contextlib.aclosing(TaskContext(await open_sandbox(sandbox))) as context:
        prepared = await task.prepare(context)
        for arm in load_arms(names):
            times = []
            for _ in range(1 + ROUNDS):
                watch = Stopwatch(prepared)
                model = SinglePlayerModel(simulated_endpoint("scripted"), watch)
                result = await rehearse(cast(PreparedTask, watch), arm, model)
                if watch.seconds is None:
                    raise SystemExit(f"{arm.name} made no call: {result.why}")
                times.append(watch.seconds)
            load = f"load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores"
            print(f"{arm.name}: median {statistics.median(times[1:]):.2f} s, slowest {max(times[1:]):.2f} s, {load}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("arms", nargs="*", default=ARMS)
    parser.add_argument("--sandbox", default="auto")
    options = parser.parse_args()
    asyncio.run(main(options.arms, options.sandbox))
