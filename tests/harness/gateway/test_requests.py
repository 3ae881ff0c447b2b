"""What real agents ask of an API: other models, other paths, headers and codings."""

import gzip
import json

import aiohttp
import pytest
from aiohttp import web

from harness.gateway.accounts import Account, Budget
from harness.gateway.endpoints import simulated_endpoint
from harness.gateway.server import Gateway
from harness.models.scripted import Scripted
from harness.models.simulated import SinglePlayerModel
from harness.models.walkthrough import Step
from reports.data.schema import AttemptKey
from tests.harness.gateway.conftest import Agent
from tests.provider import Say
from tests.support import KEY, caps

DONE = Say("Done.", usage=(1000, 2000, 400, 100))


async def test_each_model_is_priced_at_its_own_rate(outside):
    async with (
        outside(lambda body: DONE, api="messages", provider="anthropic") as (served, admit),
        admit(prices={"tiny": "0.5,0,0,2"}) as agent,
    ):
        await agent.ask()
        await agent.ask(model="claude-haiku-4-5", headers={"x-claude-code-agent-id": "a1"})
        await agent.ask(model="tiny")
        status, said = await agent.ask(model="unheard-of")
    assert [(call.model, call.purpose, call.output_price) for call in agent.calls] == [
        ("model-1", "solve", None),
        ("claude-haiku-4-5", "child", 5),
        ("tiny", "solve", 2),
    ]
    micros = [5000 + 1000 + 2500 + 3000, 1000 + 200 + 500 + 500, 500 + 200]
    assert [call.cost_usd * 1e6 for call in agent.calls] == pytest.approx(micros)
    [refusal] = agent.observed("refusal")
    assert (status, len(served.requests), "unheard-of has no known price" in refusal) == (400, 3, True)
    assert refusal.encode() in said


async def test_all_models_share_the_attempts_cap(outside):
    async with outside([DONE], limits=caps(attempt_usd=1)) as (_, admit), admit(prices={"dear": "1000,0,0,0"}) as agent:
        assert [(await agent.ask(model=model))[0] for model in ("dear", "model-1")] == [200, 402]


async def test_a_simulated_model_answers_other_models_without_using_up_its_script(tmp_path):
    model = SinglePlayerModel(simulated_endpoint("scripted", "messages"), Scripted([Step(text="The step.")]))
    account = Account(AttemptKey(task="t", arm="a", repeat=1, attempt=1), model.endpoint, Budget(caps()), tmp_path)
    async with (
        model.start(),
        Gateway.start() as gateway,
        model.connect(None) as upstream,
        gateway.admit(account, upstream, streams=True) as admission,
        aiohttp.ClientSession(gateway.url, headers={"x-api-key": admission.access.token}) as client,
    ):
        agent, cheap = Agent(admission, client), "claude-haiku-4-5"
        answers = [await agent.ask(model=cheap, tools=()), await agent.ask(), await agent.ask(model=cheap)]
        counted = await (await client.post("/v1/messages/count_tokens", json=agent.body())).json()
    assert [(status, b"The step." in said) for status, said in answers] == [(200, False), (200, True), (200, False)]
    assert [call.purpose for call in agent.calls] == ["auxiliary", "solve", "child"]
    assert (agent.calls[2].cache_read_tokens, agent.calls[2].input_price) == (0, 1)
    assert counted == {"input_tokens": agent.calls[1].cache_write_tokens}


@pytest.mark.parametrize(
    ("path", "data", "status"),
    [
        ("/v1/messages", b"{", 400),
        ("/v1/messages", b"[]", 400),
        ("/v1/messages", b'{"model": ["a"], "messages": []}', 400),
        ("/v1/responses", b'{"model": "model-1", "input": [], "tools": [{"type": "namespace"}]}', 400),
        ("/v1/embeddings", b"{}", 404),
    ],
)
async def test_a_refused_request_is_on_record_and_costs_nothing(outside, path, data, status):
    async with outside([]) as (served, admit), admit() as agent:
        assert (await agent.client.post(path, data=data)).status == status
    [refusal] = agent.observed("refusal")
    assert (path in refusal, served.requests, agent.calls, agent.admission.stops) == (True, [], [], [])


async def test_a_probe_is_answered_and_is_no_refusal(outside):
    async with outside([]) as (_, admit), admit() as agent:
        hello, models = await agent.client.head("/api/hello"), await agent.client.get("/v1/models")
        socket = await agent.client.get("/v1/responses", headers={"upgrade": "websocket", "sec-websocket-key": "a2V5"})
    assert ([hello.status, models.status, socket.status], agent.observed("refusal")) == ([200, 404, 426], [])


async def test_counting_tokens_is_free_and_keeps_its_query(outside):
    async def count(request):
        return web.json_response(
            {"input_tokens": 7, "query": request.query_string, "key": request.headers["x-api-key"]}
        )

    async with (
        outside([], web.post("/v1/messages/count_tokens", count), api="messages") as (_, admit),
        admit() as agent,
    ):
        said = await (await agent.client.post("/v1/messages/count_tokens?beta=true", json=agent.body())).json()
    assert (said, agent.calls) == ({"input_tokens": 7, "query": "beta=true", "key": "[key]"}, [])


async def test_a_compaction_by_the_provider_is_billed(outside):
    async def compact(request):
        return web.json_response({"output": [], "usage": {"input_tokens": 1000, "output_tokens": 100}})

    async with outside([], web.post("/v1/responses/compact", compact), api="responses") as (_, admit), admit() as agent:
        await agent.client.post("/v1/responses/compact", json=agent.body())
    assert [(call.purpose, call.cost_usd) for call in agent.calls] == [("compaction", pytest.approx(0.008))]


async def test_a_gzipped_request_of_codex_keeps_its_headers_and_gets_the_cache_mark(outside):
    passed = {"x-openai-internal-codex-responses-lite": "true", "x-codex-turn-state": "s"}
    tools = [{"type": "namespace", "name": "functions", "tools": [{"type": "custom", "name": "exec"}]}]
    body = {"model": "model-1", "stream": True, "input": [{"type": "additional_tools", "tools": tools}]}
    async with outside([DONE], api="responses") as (served, admit), admit() as agent:
        headers = passed | {"content-encoding": "gzip", "openai-organization": "another"}
        await (
            await agent.client.post("/v1/responses", data=gzip.compress(json.dumps(body).encode()), headers=headers)
        ).read()
    [sent], [headers] = served.requests, served.headers
    assert agent.admission.mark in sent["input"][0]["tools"][0]["tools"][0]["description"]
    assert {name: headers[name] for name in passed} == passed
    assert (headers["authorization"], "openai-organization" in headers) == (f"Bearer {KEY}", False)
