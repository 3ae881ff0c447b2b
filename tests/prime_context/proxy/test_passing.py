"""What the proxy has no reason to change, and what it refuses."""

import asyncio
import gzip
import json
import os
import socket
import subprocess

import aiohttp
import pytest
from aiohttp import web
from yarl import URL

from prime_context.proxy.access import SOCKETS
from prime_context.wire.forwarding import MOST_BODY
from tests.prime_context.proxy.clients import KEY, SCHEMA, proxied
from tests.provider import Refuse, Say, provider

TOOLS = [{"name": "bash", "input_schema": SCHEMA}]
ASKED = {"model": "m", "messages": [{"role": "user", "content": "Go."}], "tools": TOOLS}
HELD = {"model": "m", "input": "Go.", "tools": [{"type": "function", "name": "bash", "parameters": SCHEMA}]}


async def echo(request):
    seen = {"method": request.method, "target": request.raw_path, "body": (await request.read()).decode()}
    return web.json_response(seen, status=207, headers={"x-new": "1"})


ECHO = web.route("*", "/{path:.*}", echo)


@pytest.fixture
async def http():
    async with aiohttp.ClientSession() as session:
        yield session


async def test_headers_unknown_fields_pings_and_signed_reasoning_pass(home, http):
    asked = ASKED | {"stream": True, "new_field": {"é": [1.5, None, "\ud800"]}}
    headers = {"x-api-key": KEY, "anthropic-beta": "one,two", "x-codex-turn-state": "s"}
    script = [Say("Hello.", reasoning="signed")] * 2
    async with provider(script, numbered_by_turn=True) as model, proxied(home, model.url) as proxy:
        answers = [await http.post(f"{url}/messages", json=asked, headers=headers) for url in (model.url, proxy.url)]
        direct, through = [await answer.read() for answer in answers]
    assert through == direct and b"event: ping" in direct and b": comment" in direct
    assert model.requests[1]["new_field"] == asked["new_field"] and len(model.requests[1]["tools"]) == 2
    before, after = ({k: v for k, v in seen.items() if k != "Content-Length"} for seen in model.headers)
    assert before == after


@pytest.mark.parametrize("status", [400, 401, 429, 529])
async def test_an_error_passes_with_its_wording_and_headers(home, http, status):
    refusal = Refuse(status, {"message": "prompt is too long"}, {"retry-after": "7"})
    async with provider([refusal]) as model, proxied(home, model.url) as proxy:
        answer = await http.post(f"{proxy.url}/messages", json=ASKED)
        assert (answer.status, answer.headers["retry-after"]) == (status, "7")
        assert await answer.text() == json.dumps({"error": refusal.error})


async def test_a_stream_that_breaks_off_is_not_made_whole(home, http):
    script = [Say("Hi.", drop=True), Say("Hi.", error_inside={"type": "overloaded_error"})]
    async with provider(script) as model, proxied(home, model.url) as proxy:
        dropped, failed = [await (await http.post(f"{proxy.url}/messages", json=ASKED)).text() for _ in script]
    assert "message_start" in dropped and "overloaded_error" in failed and "message_stop" not in dropped + failed


@pytest.mark.parametrize(
    ("method", "path"),
    [("GET", "/models?limit=2&a=%2F+b"), ("POST", "/messages/count_tokens?beta=true"), ("POST", "/responses/compact")],
)
async def test_other_endpoints_pass(home, http, method, path):
    async with provider([], ECHO) as model, proxied(home, model.url) as proxy:
        answer = await http.request(method, URL(proxy.url + path, encoded=True), data='{ "a":  1}')
        assert (answer.status, answer.headers["x-new"]) == (207, "1")
        assert await answer.json() == {"method": method, "target": f"/v1{path}", "body": '{ "a":  1}'}


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("responses", json.dumps(HELD | {"previous_response_id": "resp_1"})),
        ("responses", json.dumps(HELD | {"conversation": "conv_1"})),
        ("responses", json.dumps(HELD | {"input": [{"type": "item_reference", "id": "msg_1"}]})),
        ("messages", json.dumps(ASKED | {"thread": {"type": "create"}})),
        ("messages", json.dumps(ASKED | {"tools": []})),
        ("messages", json.dumps(ASKED | {"tools": [{"name": "prime_context", "input_schema": {}}]})),
        ("chat/completions", json.dumps(ASKED | {"n": 2})),
        *(("messages", bad) for bad in ("", "{", "[]", "null", '{"messages": [1]}', '{"messages": []}', "[" * 5000)),
    ],
    ids=lambda value: value[-30:],
)
async def test_a_request_that_is_not_the_engines_goes_as_it_came(home, http, path, body):
    async with provider([], ECHO) as model, proxied(home, model.url.replace("v1", "echo")) as proxy:
        assert (await (await http.post(f"{proxy.url}/{path}", data=body)).json())["body"] == body


async def test_a_compressed_request_is_read(home, http):
    async with provider([Say("Hi.")]) as model, proxied(home, model.url) as proxy:
        packed = gzip.compress(json.dumps(ASKED).encode())
        await (await http.post(f"{proxy.url}/messages", data=packed, headers={"content-encoding": "gzip"})).read()
    assert model.requests[0]["tools"][-1]["name"] == "prime_context"


async def test_a_body_over_the_limit_is_refused(home, http):
    async def endless():
        for _ in range(MOST_BODY // 2**20 + 1):
            yield bytes(2**20)

    packed = {"data": gzip.compress(bytes(MOST_BODY + 1), 1), "headers": {"content-encoding": "gzip"}}
    async with provider([]) as model, proxied(home, model.url) as proxy:
        for how in ({"data": b"", "headers": {"content-length": str(MOST_BODY + 1)}}, {"data": endless()}, packed):
            async with aiohttp.ClientSession() as fresh:
                answer = await fresh.post(f"{proxy.url}/messages", **how)
                assert answer.status == 413 and "at most 64 MiB" in await answer.text()
    assert model.requests == []


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "http://page.invalid"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
        ({"host": "page.invalid"}, 403),
        ({"upgrade": "websocket", "connection": "upgrade"}, 426),
    ],
)
async def test_web_pages_and_websockets_are_refused(home, http, headers, status):
    async with provider([], ECHO) as model, proxied(home, model.url) as proxy:
        assert (await http.get(f"{proxy.url}/models", headers=headers)).status == status


@pytest.mark.skipif(os.geteuid() != 0 or not SOCKETS.exists(), reason="it takes root on Linux to be another user")
async def test_another_user_needs_the_secret(home, http):
    async with provider([], ECHO) as model, proxied(home, model.url) as proxy:
        url = URL(proxy.url)

        def status_for_nobody(path):
            ask = (
                f'exec 3<>/dev/tcp/127.0.0.1/{url.port}; printf "GET $0 HTTP/1.0\\r\\nHost: localhost\\r\\n\\r\\n" >&3'
            )
            words = ["/bin/bash", "-c", f"{ask}; read -r line <&3; echo $line", path]
            return subprocess.check_output(words, user=65534, cwd="/", text=True).split()[1]

        for path, status in (("/v1/models", "403"), ("/wrong/v1/models", "403"), (f"{url.path}/models", "207")):
            assert await asyncio.to_thread(status_for_nobody, path) == status
        assert (await http.get(url.with_path("/v1/models"))).status == 207


async def test_it_listens_on_loopback_and_forwards_only_to_its_upstream(home, http):
    async with provider([Say("Hi.")]) as elsewhere:

        async def moved(request):
            raise web.HTTPTemporaryRedirect(f"{elsewhere.url}/messages")

        async with provider([], web.post("/v1/moved", moved), ECHO) as model, proxied(home, model.url) as proxy:
            url, other = URL(proxy.url), URL(elsewhere.url)
            assert url.host == "127.0.0.1"
            assert (await http.post(f"{url}/moved", json=ASKED, allow_redirects=False)).status == 307
            assert (await http.post(URL(f"{url}/../x", encoded=True))).status == 400
            for target in (f"//{other.authority}/v1/other", f"/@{other.authority}/v1/other"):
                trick = URL(proxy.url.removesuffix("/v1") + target, encoded=True)
                assert (await http.post(trick, json=ASKED, headers={"host": other.authority})).status == 207
            assert (await http.post(f"{other}/other", proxy=url.origin())).status in (207, 403)
    assert elsewhere.requests == []


async def test_an_upstream_that_does_not_answer_is_named(home, http):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        upstream = f"http://127.0.0.1:{closed.getsockname()[1]}"
        async with proxied(home, upstream) as proxy:
            answer = await http.post(f"{proxy.url}/v1/messages", json=ASKED, headers={"x-api-key": KEY})
            said = await answer.text()
    assert answer.status == 502 and f"no answer from {upstream}" in said and KEY not in said
