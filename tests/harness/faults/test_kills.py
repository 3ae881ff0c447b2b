"""`kill -9` at any moment loses no result and no spend, and leaves nothing running."""

import asyncio
import contextlib
import itertools
import os
import random
import signal
import sys
import uuid
from collections import Counter
from dataclasses import replace

import pytest

from harness.commands.results import export_atif, view
from harness.run.reading import read_run
from harness.store.folder import DRAFTS
from tests.harness.faults.rig import SOLVES, arm_of, containers_of, contents, eventually, named, processes, task_of
from tests.harness.faults.warm import start_warm
from tests.provider import Say, run
from tests.support import finish

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="looks for processes in /proc")]

KILLS, CLOSING = 20, 3
PLAN = {"arms": "vanilla,context", "repeats": 2, "concurrency": 4, "attempt_usd": 1}


def kill(process):
    """Returns the processes that it had started, with their command lines."""
    table, family = {}, {process.pid}
    with contextlib.suppress(ProcessLookupError):
        # Stopped first, so that it starts none while they are listed.
        os.kill(process.pid, signal.SIGSTOP)
        table = processes()
        while more := {pid for pid, (parent, _) in table.items() if parent in family} - family:
            family |= more
    process.kill()
    process.join()
    return {(pid, words) for pid, (_, words) in table.items() if pid in family}


async def gone(family, marker):
    await eventually(lambda: not family & {(pid, words) for pid, (_, words) in processes().items()})
    await eventually(lambda: not named(marker))


async def moment(rig, process, rng, closing):
    """Wait for an event and then a little more, so that every phase is hit however quick the machine is."""
    requests, ended, info = len(rig.served.requests), len(rig.ended()), rig.out / "run.json"
    written, calls = info.exists() and info.stat().st_mtime_ns, rng.randint(1, 5)
    drafts = set(rig.out.glob(DRAFTS))
    events = {
        "start": (lambda: True, 0.2),
        "opened": (lambda: info.exists() and info.stat().st_mtime_ns != written, 0.1),
        "call": (lambda: len(rig.served.requests) >= requests + calls, 0.01),
        "work": (lambda: len(rig.served.requests) >= requests + calls, 0.2),
        "result": (lambda: len(rig.ended()) > ended + 1 or len(rig.served.requests) >= requests + 8, 0.02),
        "tables": (lambda: set(rig.out.glob(DRAFTS.replace("*", "*.parquet"))) - drafts, 0.01),
    }
    name = "tables" if closing else rng.choice(["start", "opened", "call", "call", "work", "work", "result"])
    happened, spread = events[name]
    await eventually(lambda: not process.is_alive() or happened())
    await asyncio.sleep(rng.uniform(0, spread))


def results(rig, folder):
    attempts = rig.table(folder=folder)
    columns = ["task", "arm", "repeat", "outcome", "main_passed", "progress", "model_calls"]
    return attempts[attempts.outcome != "interrupted"][columns].values.tolist()


async def test_twenty_kills_change_no_outcome_and_lose_no_call(rig, backend):
    rig.sandbox, marker = backend.backend.name, f"marker-{uuid.uuid4().hex}"
    serials, answered, may_end = itertools.count(1), {}, asyncio.Event()

    def numbered(reply):
        """A call is known in the table by its input tokens."""

        def answer(body):
            serial = next(serials)
            answered[serial] = task_of(body), arm_of(body)
            return replace(reply, usage=(serial, *reply.usage[1:]))

        return answer

    daemon, dear = run(f"exec -a {marker} sleep 600 & seq 3000"), run("true", usage=(0, 0, 0, 20_000))
    rig.task("passes", *map(numbered, [daemon, SOLVES, Say("Done.")]))
    rig.task("fails", *map(numbered, [daemon, Say("No.", wait_for=may_end)]))
    rig.task("overspends", *map(numbered, [daemon, dear, dear]))
    unbroken = rig.folder / "unbroken"
    may_end.set()
    assert await rig.run(**PLAN, out=unbroken)
    assert Counter(rig.table(folder=unbroken).outcome) == {"pass": 4, "fail": 4, "limit": 4}
    answered.clear()
    # One task is held back, so that the plan outlasts all but the kills that are aimed at its closing.
    may_end.clear()

    rng, killed, kept = random.Random(rig.sandbox), [], {}
    while len(killed) < KILLS:
        if len(killed) >= KILLS - CLOSING:
            may_end.set()
        process = start_warm(["run", "--resume", rig.out] if (rig.out / "run.json").exists() else rig.words(**PLAN))
        try:
            await moment(rig, process, rng, closing=may_end.is_set())
        finally:
            family = kill(process)
        assert process.exitcode in (0, -signal.SIGKILL)
        killed += [process] if process.exitcode else []
        await gone(family, marker)
        if (rig.out / "run.json").exists():
            read_run(rig.out)
        for table in rig.out.glob("*.parquet"):
            rig.table(table.stem)
        kept = {path: path.read_bytes() for path in rig.ended()} | kept

    ran = await finish(await rig.start("run", "--resume", rig.out))
    assert (ran.status, ran.err) == (0, "")
    assert results(rig, rig.out) == results(rig, unbroken)
    assert kept.items() <= contents(rig.out).items()
    interrupted = (rig.table().outcome == "interrupted").sum()
    assert interrupted > 5

    calls = rig.table("calls")
    known, unknown = calls.dropna(subset="input_tokens"), calls[calls.input_tokens.isna()]
    assert known.input_tokens.is_unique and unknown.cost_usd.isna().all()
    assert [answered.pop(serial) for serial in known.input_tokens] == list(zip(known.task, known.arm, strict=True))
    assert Counter(answered.values()) <= Counter(zip(unknown.task, unknown.arm, strict=True))
    print(f"{interrupted} interrupted; {len(known)} calls known, {len(unknown)} unknown, {len(answered)} answered")

    assert not list(rig.out.rglob(DRAFTS))
    await eventually(lambda: not containers_of(backend, *killed, *rig.started))
    view(rig.out, None, "first", launch=False)
    export_atif(rig.out, None)
