"""Checks an install of the engine alone. `.ci/engine-alone` runs it with that install's Python."""

import asyncio
import importlib
import importlib.util
import json
import pkgutil
import sys
from pathlib import Path

import aiohttp
from aiohttp import web

import prime_context

LOG = "".join(f"INFO step {number} of the batch was loaded\n" for number in range(1, 2001))
WANTED = "INFO step 1234 of"


def check_contents() -> None:
    for name in ("pandas", "harness"):
        assert not importlib.util.find_spec(name), f"{name} is installed"
    assert Path(prime_context.__file__).with_name("py.typed").exists()
    for module in pkgutil.walk_packages(prime_context.__path__, "prime_context."):
        importlib.import_module(module.name)


def calling(name: str, **arguments: object) -> dict:
    call = {"id": f"call_{name}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


async def model(request: web.Request) -> web.Response:
    """Runs a command, recovers a line that the view left out, and answers with what it recovered."""
    last = (await request.json())["messages"][-1]
    if last["role"] == "user":
        message = calling("bash", command="./load")
    elif last["tool_call_id"] == "call_bash":
        assert WANTED not in last["content"], "the output was sent whole"
        message = calling("prime_context", action="read", id="obs_1", startLine=1234, endLine=1234)
    else:
        message = {"role": "assistant", "content": last["content"]}
    reason = "tool_calls" if "tool_calls" in message else "stop"
    return web.json_response({"choices": [{"index": 0, "message": message, "finish_reason": reason}]})


async def converse(url: str) -> str:
    messages = [{"role": "user", "content": "Load the batch."}]
    tools = [{"type": "function", "function": {"name": "bash", "parameters": {"type": "object"}}}]

    async def ask() -> dict:
        body = {"model": "scripted", "messages": messages, "tools": tools}
        async with aiohttp.request("POST", f"{url}/chat/completions", json=body, raise_for_status=True) as response:
            return (await response.json())["choices"][0]["message"]

    messages += [await ask(), {"role": "tool", "tool_call_id": "call_bash", "content": LOG}]
    return (await ask())["content"]


async def check_proxy() -> None:
    app = web.Application()
    app.router.add_post("/v1/chat/completions", model)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    upstream = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
    command = (Path(sys.executable).with_name("prime-context"), "proxy", "--upstream", upstream, "--port", "0")
    proxy = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
    try:
        async with asyncio.timeout(60):
            answer = await converse((await proxy.stdout.readline()).decode().strip())
        assert WANTED in answer, answer
    finally:
        proxy.terminate()
        await proxy.wait()
        await runner.cleanup()


check_contents()
asyncio.run(check_proxy())
