"""Attempts outside any run, which rehearse, prove or record a walkthrough."""

import tempfile
from pathlib import Path

from arms.definition import Arm, load_arms
from harness.attempt.attempt import Attempt
from harness.gateway.accounts import Budget
from harness.gateway.endpoints import simulated_endpoint
from harness.gateway.server import Gateway
from harness.models.protocol import Model
from harness.models.simulated import Player, SinglePlayerModel
from harness.store.records import Result
from harness.tasks.protocol import PreparedTask
from reports.data.schema import AttemptKey, Caps

BASELINE = "vanilla"


async def play(task: PreparedTask, player: Player) -> Result:
    """Under the arm that walkthroughs are recorded with."""
    [arm] = load_arms([BASELINE])
    return await _run(task, arm, SinglePlayerModel(simulated_endpoint("scripted"), player), judged=True)


async def rehearse(task: PreparedTask, arm: Arm, model: Model) -> Result:
    return await _run(task, arm, model, judged=False)


async def _run(task: PreparedTask, arm: Arm, model: Model, judged: bool) -> Result:
    key = AttemptKey(task=task.task.name, arm=arm.name, repeat=1, attempt=1)
    uncapped = Budget(Caps(attempt_usd=None, run_usd=None, attempt_tokens=None))
    with tempfile.TemporaryDirectory() as scratch:
        async with model.start(), Gateway.start() as gateway:
            return await Attempt(key, task, arm, model, gateway, uncapped, Path(scratch, "attempt"), judged).run()
