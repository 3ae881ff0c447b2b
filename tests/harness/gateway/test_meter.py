"""The gateway between real attempts and a provider on loopback."""

import asyncio
import json

import aiohttp
import pytest

from harness.gateway.accounts import Account, Budget
from harness.gateway.server import Gateway
from reports.data.schema import AttemptKey
from tests.provider import Refuse, Say, provider, run
from tests.support import KEY, SOLVE, attempt, caps, live_model, make_task, until

APIS = ["chat", "responses", "messages"]
DONE = Say("Done.")


@pytest.fixture
def task(tmp_path):
    return make_task(tmp_path / "echo")


async def test_refusals_are_retried_free_of_charge(sandbox, task):
    refusals = [Refuse(status) for status in (408, 409, 429, 500, 529)]
    async with provider([*refusals, run(SOLVE), DONE]) as served:
        result = await attempt(sandbox, task, live_model(served))
    assert (result.attempt.outcome, result.attempt.cost_usd) == ("pass", pytest.approx(2 * 0.0008))
    assert [call.refusals for call in result.calls] == [5, 0]
    journal = [json.loads(line)["event"] for line in (task.parent / "attempt-vanilla/calls.jsonl").open()]
    assert journal == ["sent", "refused"] * 5 + ["sent", "ended"] * 2


async def test_a_rate_limit_is_outside_the_time_limit(sandbox, tmp_path):
    task = make_task(tmp_path / "echo", "time_limit_seconds = 4\n")
    async with provider([Refuse(429, headers={"retry-after": "5"}), run(SOLVE), DONE]) as served:
        row = (await attempt(sandbox, task, live_model(served))).attempt
    assert row.outcome == "pass"
    assert row.wait_seconds >= 5 > row.agent_seconds


@pytest.mark.parametrize(
    "refusal",
    [
        Refuse(429, {"code": "insufficient_quota", "message": "no"}),
        Refuse(429, {"message": "no", "details": {"error_code": "enforced_spend_limit_reached"}}),
        Refuse(402),
        Refuse(401, {"message": f"Incorrect API key provided: {KEY}"}),
        Refuse(500, headers={"x-should-retry": "false"}),
        Refuse(400, {"message": "Unsupported parameter: reasoning_effort"}),
        Refuse(307, headers={"location": "/v1/chat/completions"}),
    ],
)
async def test_some_refusals_are_never_retried_and_are_no_failure_of_the_arm(sandbox, task, refusal):
    async with provider([refusal]) as served:
        result = await attempt(sandbox, task, live_model(served))
    assert (result.attempt.outcome, len(served.requests), result.checks) == ("error", 1, [])
    assert f"HTTP {refusal.status}" in result.attempt.error
    assert not any(KEY in path.read_text() for path in task.parent.glob("attempt-*/*.json*"))


async def test_retries_are_bounded(sandbox, task):
    async with provider(lambda body: Refuse(503)) as served:
        result = await attempt(sandbox, task, live_model(served))
    assert (result.attempt.outcome, len(served.requests)) == ("error", 6)


async def test_a_request_that_the_arm_broke_later_fails_the_arm(sandbox, task):
    async with provider([run(SOLVE), Refuse(400, {"message": "bound to a different conversation"})]) as served:
        row = (await attempt(sandbox, task, live_model(served))).attempt
    assert (row.outcome, row.main_passed) == ("fail", 1)
    assert "different conversation" in row.error


@pytest.mark.parametrize("api", APIS)
async def test_a_broken_stream_is_retried_and_its_usage_is_unknown(sandbox, task, api):
    busy = {"type": "overloaded_error", "message": "busy"}
    broken = [run("touch no", drop=True), run("touch no", text="Well.", error_inside=busy, events_before_break=2)]
    async with provider([*broken, run(SOLVE), DONE]) as served:
        result = await attempt(sandbox, task, live_model(served, api))
    row = result.attempt
    assert (row.outcome, row.model_calls, row.cost_usd, row.provider_tokens) == ("pass", 4, None, None)
    assert row.known_cost_usd == pytest.approx(2 * 0.0008)
    assert [call.output_tokens for call in result.calls] == [None, None, 10, 10]


async def test_a_billed_cost_outranks_the_list_and_a_warm_first_call_is_flagged(sandbox, task):
    billed = {"usage": (100, 2000, 0, 10), "extra_usage": {"cost": 0.25}}
    async with provider([run(SOLVE, **billed), Say("Done.", **billed)]) as served:
        result = await attempt(sandbox, task, live_model(served))
    assert (result.attempt.cost_usd, result.attempt.cost_basis) == (0.5, "billed")
    assert [call.warm_start for call in result.calls] == [True, False]


@pytest.mark.parametrize(
    ("limits", "usage", "outcome", "calls"),
    [
        (caps(attempt_usd=0.002), (100, 0, 0, 10), "limit", 3),
        (caps(attempt_tokens=200), (100, 0, 0, 10), "limit", 2),
        (caps(run_usd=0.001), (100, 0, 0, 10), "interrupted", 2),
        # A provider that reports no usage does not get past the cap.
        (caps(attempt_usd=0.2), None, "limit", 2),
    ],
)
async def test_caps_stop_an_agent_that_never_ends(sandbox, task, limits, usage, outcome, calls):
    async with provider(lambda body: run(SOLVE, usage=usage)) as served:
        row = (await attempt(sandbox, task, live_model(served), limits=limits)).attempt
    assert (row.outcome, row.model_calls, len(served.requests)) == (outcome, calls, calls)


async def test_a_call_that_outlasts_the_time_limit_is_still_charged(sandbox, tmp_path):
    task, release = make_task(tmp_path / "echo", "time_limit_seconds = 4\n"), asyncio.Event()
    async with provider([run(SOLVE, wait_for=release)]) as served:
        running = asyncio.create_task(attempt(sandbox, task, live_model(served)))
        await until((tmp_path / "attempt-vanilla/deliverables").exists)
        release.set()
        row = (await running).attempt
    assert (row.outcome, row.cost_usd, row.main_passed) == ("timeout", pytest.approx(0.0008), 0)


async def test_a_provider_that_falls_silent_is_an_error_and_not_a_timeout(sandbox, tmp_path, monkeypatch):
    monkeypatch.setattr("harness.gateway.server.DRAIN_SECONDS", 0.1)
    async with provider([Say(wait_for=asyncio.Event())]) as served:
        task = make_task(tmp_path / "echo", "time_limit_seconds = 4\n")
        row = (await attempt(sandbox, task, live_model(served))).attempt
    assert (row.outcome, row.cost_usd, row.wait_seconds) == ("error", None, 0)


async def test_broken_calls_that_use_up_the_cap_are_no_failure_of_the_arm(sandbox, task):
    async with provider([Say(drop=True), run(SOLVE)]) as served:
        row = (await attempt(sandbox, task, live_model(served), limits=caps(attempt_usd=0.1))).attempt
    assert (row.outcome, len(served.requests)) == ("error", 1)


async def test_a_refusal_inside_a_stream_is_free_and_an_odd_cost_field_is_passed_over(sandbox, task):
    limited = Say(error_inside={"code": "rate_limit_exceeded", "message": "slow down"})
    async with provider([limited, run(SOLVE, extra_usage={"cost": {"total": 9}}), DONE]) as served:
        row = (await attempt(sandbox, task, live_model(served, "responses"))).attempt
    assert (row.outcome, row.cost_usd, row.cost_basis) == ("pass", pytest.approx(0.0016), "list_price")


async def test_a_token_buys_one_model_for_one_attempt_and_marks_its_prompt(tmp_path):
    tools = [{"type": "function", "function": {"name": "bash", "description": "Runs."}}]
    body = {"model": "model-1", "messages": [], "tools": tools, "stream": True}
    key = AttemptKey(task="t", arm="a", repeat=1, attempt=1)
    async with (
        provider(lambda body: DONE) as served,
        Gateway.start() as gateway,
        aiohttp.ClientSession(gateway.url) as client,
    ):

        async def status(token, **changes):
            headers = {"authorization": f"Bearer {token}"}
            async with client.post("/v1/chat/completions", json=body | changes, headers=headers) as response:
                return response.status

        for _ in range(2):
            account = Account(key, live_model(served), Budget(caps()), tmp_path)
            async with gateway.admit(account, account.endpoint.upstream) as admission:
                assert [await status(admission.access.token), await status(admission.access.token, model="dearer")] == [
                    200,
                    400,
                ]
            assert [await status(admission.access.token), await status(KEY)] == [401, 401]
    first, second = (request["tools"][0]["function"]["description"] for request in served.requests)
    assert first != second
    assert len(first) == len(second)
    assert [headers["authorization"] for headers in served.headers] == [f"Bearer {KEY}"] * 2


async def test_a_call_is_not_tried_again_once_its_caller_has_hung_up(tmp_path):
    key, refusing = AttemptKey(task="t", arm="a", repeat=1, attempt=1), asyncio.Event()

    def refuse_once(body):
        refusing.set()
        return Refuse(429, headers={"retry-after": "1"}) if len(served.requests) == 1 else DONE

    async with provider(refuse_once) as served, Gateway.start() as gateway:
        account = Account(key, live_model(served), Budget(caps()), tmp_path)
        async with gateway.admit(account, account.endpoint.upstream) as admission:
            async with aiohttp.ClientSession(headers={"authorization": f"Bearer {admission.access.token}"}) as client:
                body = {"model": "model-1", "messages": [], "stream": True}
                call = asyncio.ensure_future(client.post(f"{gateway.url}/v1/chat/completions", json=body))
                await refusing.wait()
                call.cancel()
            await until(lambda: not admission.in_flight)
    assert (len(served.requests), account.calls, admission.stops) == (1, [], [])
