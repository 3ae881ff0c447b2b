"""A provider's faults, over a whole run. tests/harness/gateway has each one in detail."""

import asyncio

import pytest

from tests.harness.faults.rig import CALL_USD, SOLVES, eventually
from tests.provider import Refuse, Say, run
from tests.support import SOLVE


def at_first(*replies):
    left = list(replies)
    return lambda body: left.pop(0) if left else SOLVES


async def test_each_fault_ends_as_the_table_says_while_other_attempts_carry_on(rig):
    release = asyncio.Event()
    rig.task("stalled", run(SOLVE, wait_for=release))
    rig.task("limited", at_first(Refuse(429), Refuse(429)))
    rig.task("dropped", at_first(Say(drop=True)))
    rig.task("down", at_first(*[Refuse(503)] * 6))
    rig.task("broken", Refuse(401))
    running = asyncio.create_task(rig.run())
    await eventually(lambda: len(rig.ended()) == 7 or running.done())
    assert not rig.ended("stalled.*")
    release.set()
    assert not await running
    passes = {name: ["pass"] for name in ("stalled", "limited", "dropped")}
    assert rig.outcomes() == passes | {"down": ["error", "pass"], "broken": ["error"] * 3}
    calls = rig.table("calls").groupby("task")
    assert calls.refusals.sum().to_dict() == {"stalled": 0, "limited": 2, "dropped": 0, "down": 0}
    assert list(calls.get_group("dropped").cost_usd.isna()) == [True, False, False]
    assert "1 of 5 planned attempts ended in error" in (rig.out / "BENCHMARKS.md").read_text()


async def test_an_account_without_credit_pauses_the_run_until_it_is_resumed(rig, capsys):
    credit = 3

    def pay(reply):
        def answer(body):
            nonlocal credit
            credit -= 1
            return reply if credit >= 0 else Refuse(429, {"code": "insufficient_quota", "message": "Top up."})

        return answer

    for name in "abcde":
        rig.task(name, pay(SOLVES), pay(Say("Done.")))
    assert not await rig.run(concurrency=1)
    errors = {"b": ["error"] * 3, "c": ["error"] * 3, "d": ["error"] * 2}
    assert rig.outcomes() == {"a": ["pass"]} | errors
    assert "8 attempts in a row ended in a fault: the provider failed: HTTP 429: Top up." in capsys.readouterr().out
    credit = 8
    assert await rig.resume()
    assert rig.outcomes() == {name: [*errors.get(name, []), "pass"] for name in "abcde"}
    assert rig.table().cost_usd.sum() == pytest.approx(11 * CALL_USD)
