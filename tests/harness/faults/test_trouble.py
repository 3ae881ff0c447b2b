"""The main job, through real trouble."""

import random
import signal

import pytest

from harness.run.reading import read_run
from reports.render.json_report import as_json
from tests.harness.faults.rig import arm_of, eventually, task_of
from tests.provider import Refuse, Say, run
from tests.support import SOLVE


class Weather:
    """A provider whose calls cost the context arm `ratio` times as much, and which can be made to misbehave."""

    def __init__(self, ratio):
        self.ratio, self.down, self.random = ratio, None, random.Random(1)
        self.outages = {f"t{n:02}": 6 for n in range(2, 20, 2)}

    def answer(self, body):
        task, arm = task_of(body), arm_of(body)
        second = any(each["role"] == "assistant" for each in body["messages"])
        # After the first call, so that the outage costs money.
        if arm == self.down and second and self.outages.get(task):
            self.outages[task] -= 1
            return Refuse(529)
        if self.down and (chance := self.random.random()) < 0.25:
            return Refuse(429) if chance < 0.15 else Say("Lost.", drop=True)
        size = random.Random(task).uniform(1, 3) * random.Random(task + arm).uniform(0.9, 1.1)
        usage = (round(1000 * size * (self.ratio if arm == "context" else 1)), 0, 0, 10)
        return Say("Done.", usage=usage) if second else run(SOLVE, usage=usage)


@pytest.mark.slow
@pytest.mark.parametrize(("ratio", "down", "verdict"), [(0.7, "context", "win"), (1.1, "vanilla", "loss")])
async def test_trouble_and_a_resume_give_the_verdict_of_an_unbroken_run(rig, ratio, down, verdict):
    weather, calm = Weather(ratio), rig.folder / "calm"
    for n in range(20):
        rig.task(f"t{n:02}", weather.answer, weather.answer)
    assert await rig.run(arms="vanilla,context", out=calm)

    weather.down = down
    process = await rig.start(*rig.words(arms="vanilla,context"))
    await eventually(lambda: len(rig.ended()) >= 16)
    process.send_signal(signal.SIGINT)
    await process.communicate()
    assert process.returncode == 3
    assert await rig.resume()

    attempts, calls = rig.table(), rig.table("calls")
    assert set(attempts.outcome) == {"pass", "error", "interrupted"}
    assert calls.refusals.sum() > 0 and calls.cost_usd.isna().any()
    (unbroken,), (troubled,) = (as_json(read_run(folder))["comparisons"] for folder in (calm, rig.out))
    assert unbroken["verdict"] == troubled["verdict"] == verdict
    assert troubled["all_attempts"]["cost_usd"] == unbroken["all_attempts"]["cost_usd"]
    assert troubled["set_apart_usd"]["arm" if down == "context" else "baseline"] > 0
