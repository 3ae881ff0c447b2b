"""Plays a task under the vanilla arm outside any run, to prove a walkthrough or to record one."""

import tempfile
from pathlib import Path

from arms.definition import load_arms
from harness.attempt.attempt import Attempt, Bench
from harness.gateway.endpoints import simulated_model
from harness.models.simulated import Player
from harness.store.records import Result
from harness.tasks.kit.staging import ReadyTask
from reports.data.schema import AttemptKey, Caps

BASELINE = "vanilla"


async def replay(ready: ReadyTask, player: Player) -> Result:
    [arm] = load_arms([BASELINE])
    key = AttemptKey(task=ready.task.name, arm=arm.name, repeat=1, attempt=1)
    uncapped = Caps(attempt_usd=None, run_usd=None, attempt_tokens=None)
    with tempfile.TemporaryDirectory() as scratch:
        async with Bench.open({arm.name: simulated_model("scripted")}, uncapped) as bench:
            return await Attempt(bench, ready, arm, key, Path(scratch, "attempt"), player).run()
