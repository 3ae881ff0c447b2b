"""What `--resume` keeps, finishes and refuses."""

import asyncio
import json
import re
import shutil
import signal
import uuid

import pytest

from harness.errors import BadInput
from harness.run.reading import read_run
from tests.harness.faults.rig import CALL_USD, SOLVES, contents, eventually
from tests.provider import Say, run
from tests.support import FILES, finish


async def test_one_run_writes_a_folder_and_after_ctrl_c_a_resume_finishes_it(rig, capsys):
    release = asyncio.Event()
    rig.task("quick", SOLVES)
    rig.task("held", SOLVES, Say("Done.", wait_for=release))
    process = await rig.start(*rig.words())
    await eventually(lambda: len(rig.served.requests) == 4 and rig.ended("quick.*"))

    with pytest.raises(BadInput, match="another pcbench run is writing"):
        await rig.resume()
    with pytest.raises(BadInput, match="already holds a run"):
        await rig.run()
    so_far = read_run(rig.out)
    assert (list(so_far.attempts.outcome), "still going" in so_far.info.stopped) == (["interrupted", "pass"], True)

    process.send_signal(signal.SIGINT)
    ran = await finish(process)
    assert (ran.status, ran.err, ran.out.splitlines()[-1]) == (3, "", f"To go on: pcbench run --resume {rig.out}")
    kept = contents(rig.out / "attempts")
    release.set()
    assert await rig.resume()
    assert "Resuming with 1 of 2 attempts finished" in capsys.readouterr().out
    assert rig.outcomes() == {"held": ["interrupted", "pass"], "quick": ["pass"]}
    assert kept.items() <= contents(rig.out / "attempts").items()
    calls = rig.table("calls")
    assert (len(calls), calls.cost_usd.sum()) == (len(rig.served.requests), pytest.approx(5 * CALL_USD))
    assert "incomplete" not in (rig.out / "BENCHMARKS.md").read_text()


@pytest.mark.slow
async def test_of_two_runs_that_are_given_one_new_folder_only_one_goes_on(rig):
    rig.task("echo", SOLVES)
    ran = await asyncio.gather(*[finish(await rig.start(*rig.words())) for _ in range(2)])
    assert sorted(each.status for each in ran) == [0, 2]
    assert (rig.outcomes(), len(rig.served.requests)) == ({"echo": ["pass"]}, 2)


async def test_a_budget_is_passed_by_the_calls_in_flight_at_most_and_can_be_raised(rig, capsys):
    together = asyncio.Event()

    def first(body):
        if len(rig.served.requests) == 3:
            together.set()
        return run("true", wait_for=together)

    for name in ("a", "b", "c", "d"):
        rig.task(name, first, SOLVES)
    assert not await rig.run(budget_usd=CALL_USD / 2, concurrency=3)
    assert rig.outcomes() == {name: ["interrupted"] for name in "abc"}
    assert (len(rig.served.requests), rig.table().cost_usd.sum()) == (3, pytest.approx(3 * CALL_USD))
    said = capsys.readouterr().out
    assert "Calls in flight can pass a cap" in said and "$0.002 of the budget of $0.0004 is used" in said

    # The budget is the whole run's, so what is spent already counts against a new one.
    assert not await rig.resume(budget_usd=2 * CALL_USD)
    assert len(rig.served.requests) == 3
    assert await rig.resume(budget_usd=1.0)
    assert rig.outcomes() == {name: ["interrupted", "pass"] for name in "abc"} | {"d": ["pass"]}
    assert rig.table().cost_usd.sum() == pytest.approx(15 * CALL_USD)
    assert json.loads((rig.out / "run.json").read_text())["caps"]["run_usd"] == 1


async def test_a_resume_names_what_has_changed_and_touches_nothing(rig):
    task, arm, prompt = rig.task("echo", SOLVES), rig.folder / "mine.toml", rig.folder / "prompt.md"
    arm.write_text('extends = "vanilla"\nsystem_prompt_file = "prompt.md"\n')
    prompt.write_text("Be brief.")
    assert not await rig.run(arms=str(arm), budget_usd=CALL_USD / 2)
    before = contents(rig.out)

    async def refused(reason, **typed):
        with pytest.raises(BadInput, match=re.escape(reason)):
            await rig.resume(budget_usd=1.0, **typed)

    for path, more, reason in [
        (task / "checks.py", "# Stricter.", "the task echo has changed"),
        (task / "TASK.md", "Be quick.", "the task echo has changed"),
        (prompt, " Be bold.", "the arm mine has changed (instructions"),
        (arm, 'effort = "high"', "the arm mine has changed (--effort, effort)"),
    ]:
        saved = path.read_text()
        path.write_text(saved + more)
        await refused(reason)
        path.write_text(saved)
    await refused("the arms were mine and are now vanilla", arms="vanilla")
    await refused("--repeats was 1 and is now 2", repeats=2)
    await refused("--model was test/model-1 and is now test/model-2", model="test/model-2")
    await refused("--attempt-usd was 5.0 and is now 9.0", attempt_usd=9.0)
    await refused("the price was", price="1,1,1,1")
    await refused("leave out --out", out=rig.folder / "other")

    attempt = rig.out / "attempts/echo.mine.1.1"
    attempt.rename(rig.folder / "aside")
    await refused("echo.mine.1.1 is missing, and its spend would drop out")
    (rig.folder / "aside").rename(attempt)

    moved = shutil.move(task, rig.folder / "là, bas/echo")
    await refused("--task and --arms can say where they are now")
    assert (contents(rig.out), len(rig.served.requests)) == (before, 1)
    assert await rig.resume(task=[str(moved)], budget_usd=1.0)


async def test_a_task_that_is_edited_during_a_run_is_judged_as_it_was(rig):
    def edit(body):
        (task / "checks.py").write_text(FILES["checks.py"].replace("case.truth", "'another'"))
        (task / "fixture.py").write_text("raise SystemExit(1)")
        return SOLVES

    # The comment makes the fixture one that no cache holds.
    task = rig.task("echo", edit, fixture_py=f"{FILES['fixture.py']}    # {uuid.uuid4()}\n")
    assert await rig.run()
    assert rig.outcomes() == {"echo": ["pass"]}
