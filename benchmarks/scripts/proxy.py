"""What `prime-context proxy` adds to a request, whether it streams, and whether it keeps conversations apart.

    python benchmarks/scripts/proxy.py

The proxy is the real command in a process of its own. The provider is local and answers at once.
Exits 1 if a target is missed.
"""

import argparse
import asyncio
import contextlib
import json
import os
import random
import statistics
import sys
import sysconfig
import tempfile
import time
import uuid
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

import aiohttp
from aiohttp import web

from prime_context.wire.apis import APIS, Api
from prime_context.wire.records import (
    Assistant,
    Json,
    Message,
    Reply,
    Request,
    System,
    Tool,
    ToolCall,
    ToolResult,
    Usage,
    User,
)
from prime_context.wire.sse import read_events, write_events

TARGET_MS = 15
SMALLEST, LARGEST = 400_000, 460_000
"""The sizes of the requests that are timed."""
PAUSE = 0.05
BASH = Tool("bash", "Run a command.", {"type": "object", "properties": {"command": {"type": "string"}}})
OPENING: tuple[Message, ...] = (System("You are a coding agent."), User("Find out why the workers are slow."))


def call(name: str, **arguments: object) -> Assistant:
    return Assistant(calls=(ToolCall(f"call_{uuid.uuid4().hex}", name, json.dumps(arguments)),))


def log(name: str, lines: int) -> str:
    return "".join(f"INFO {name} step {n} took {1000 + n * 7} ms\n" for n in range(1, lines + 1))


def turns(seed: int) -> Iterator[tuple[str, str]]:
    """Commands with about 4 KB of output: reads of Python's own library, and now and then a log."""
    paths = sorted(path for path in Path(sysconfig.get_path("stdlib")).glob("*.py") if path.stat().st_size > 8000)
    for n, path in enumerate(random.Random(seed).choices(paths, k=1000)):
        if n % 3:
            first = 1 + n % 7 * 100
            lines = path.read_text("utf-8").splitlines(keepends=True)[first - 1 : first + 99]
            yield f"sed -n {first},{first + 99}p {path.name}", "".join(lines)
        else:
            yield f"python worker.py {n}", log(f"worker-{n}", 120)


class Provider:
    """It is told each reply beforehand, so that its own time does not depend on the size of the request."""

    def __init__(self) -> None:
        self.replies: list[bytes] = []
        self.written: list[float] = []

    async def answer(self, request: web.Request) -> web.StreamResponse:
        body = await request.read()
        api = next(api for api in APIS.values() if request.path.endswith(api.PATH))
        if request.query.get("mode") == "drip":
            return await self.drip(request)
        reply = spell(api, self.recall(api, body)) if request.query.get("mode") == "recall" else self.replies.pop(0)
        return web.Response(body=reply, content_type="text/event-stream")

    async def drip(self, request: web.Request) -> web.StreamResponse:
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        for frame in self.replies[0].split(b"\n\n")[:-1]:
            for _ in range(10 if is_text(frame) else 1):
                await asyncio.sleep(PAUSE)
                self.written += [time.perf_counter()] if is_text(frame) else []
                await response.write(frame + b"\n\n")
        return response

    def recall(self, api: Api, body: bytes) -> Assistant:
        """Runs a command, fetches a line that its view left out, and repeats that line."""
        results = [m for m in api.read_request(json.loads(body)).messages if isinstance(m, ToolResult)]
        if len(results) == 1:
            return call("prime_context", action="read", id="obs_1", startLine=500, endLine=500)
        return Assistant(results[-1].text) if results else call("bash", command="python worker.py")


def is_text(event: bytes) -> bool:
    return b"word" in event and b"delta" in event


def spell(api: Api, said: Assistant) -> bytes:
    events = list(api.stream(api.write_reply(Reply(said, Usage(100, 0, 0, 10)), "model", "reply")))
    if api is APIS["responses"] and said.text:
        events.insert(2, {"type": "response.output_text.delta", "output_index": 0, "delta": said.text})
    return write_events(events)


def write(api: Api, history: list[Message]) -> bytes:
    body: Json = api.write_request(Request("model", tuple(history), (BASH,)))
    return json.dumps(body | {"stream": True}).encode()


class Bench:
    def __init__(self, http: aiohttp.ClientSession, provider: Provider, direct: str, proxied: str, pid: int) -> None:
        self.http, self.provider, self.direct, self.proxied, self.pid = http, provider, direct, proxied, pid

    def cpu(self) -> float:
        """The proxy's seconds so far, where Linux tells."""
        return sum(int(p.read_text().split()[0]) for p in Path(f"/proc/{self.pid}/task").glob("*/schedstat")) / 1e9

    async def timed(self, url: str, body: bytes) -> float:
        start = time.perf_counter()
        async with self.http.post(url, data=body) as answer:
            await answer.read()
        return time.perf_counter() - start

    async def latency(self, api: Api, conversations: int) -> tuple[list[float], list[float], list[float]]:
        """For each request with one new result: seconds direct, seconds added, and the proxy's CPU seconds."""
        direct, added, cpu = [], [], []
        for seed in range(conversations):
            history = list(OPENING)
            for command, output in turns(seed):
                if len(body := write(api, history)) > LARGEST:
                    break
                said = call("bash", command=command)
                # One recovery early on, which the proxy has to put back in each later request.
                recovery = [call("prime_context", action="list")] if len(history) == 4 else []
                self.provider.replies = [spell(api, reply) for reply in (*recovery, said, said)]
                before = self.cpu()
                through = await self.timed(self.proxied + api.PATH, body)
                if len(body) >= SMALLEST:
                    cpu.append(self.cpu() - before)
                    direct.append(await self.timed(self.direct + api.PATH, body))
                    added.append(through - direct[-1])
                history += [said, ToolResult(said.calls[0].id, output)]
        return direct, added, cpu

    async def streaming(self, api: Api) -> list[float]:
        """Seconds from the provider's writing each piece of text to the client's reading it."""
        self.provider.replies, self.provider.written = [spell(api, Assistant("word "))], []
        async with self.http.post(f"{self.proxied}{api.PATH}?mode=drip", data=write(api, list(OPENING))) as answer:
            read = [time.perf_counter() async for line in answer.content if is_text(line)]
        return [after - before for before, after in zip(self.provider.written, read, strict=True)]

    async def own_line(self, api: Api, name: str) -> bool:
        """Whether a conversation that begins like all the others recovers a line of its own output."""
        history = list(OPENING)
        for _ in range(2):
            async with self.http.post(f"{self.proxied}{api.PATH}?mode=recall", data=write(api, history)) as answer:
                said = api.read_reply(api.assemble(read_events(await answer.read()))).message
            history += [said, *(ToolResult(made.id, log(name, 1000)) for made in said.calls)]
        return said.text.splitlines()[1:] == [f"INFO {name} step 500 took 4500 ms"]


@contextlib.asynccontextmanager
async def open_bench(home: str) -> AsyncIterator[Bench]:
    provider, app = Provider(), web.Application(client_max_size=2**24)
    app.router.add_post("/{path:.*}", provider.answer)
    await (runner := web.AppRunner(app)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    direct = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
    proxy = await asyncio.create_subprocess_exec(
        *(Path(sys.executable).with_name("prime-context"), "proxy", "--upstream", direct, "--port", "0"),
        stdout=asyncio.subprocess.PIPE,
        env=os.environ | {"HOME": home, "PRIME_CONTEXT_HOME": f"{home}/archives"},
        cwd=home,
    )
    try:
        assert proxy.stdout
        proxied = (await proxy.stdout.readline()).decode().strip()
        async with aiohttp.ClientSession(raise_for_status=True) as http:
            yield Bench(http, provider, direct, proxied, proxy.pid)
    finally:
        proxy.terminate()
        await proxy.wait()
        await runner.cleanup()


async def main(conversations: int, at_once: int) -> bool:
    met = True
    print("| API | Requests | Direct | Added, median | Added, 95% | Proxy CPU | Slowest piece of text | Own line |")
    print("|---|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as home:
        async with open_bench(home) as bench:
            for name, api in APIS.items():
                direct, added, cpu = await bench.latency(api, conversations)
                lag = max(await bench.streaming(api))
                own = await asyncio.gather(*(bench.own_line(api, f"{name}-{n}") for n in range(at_once)))
                median = statistics.median
                times = (median(direct), median(added), statistics.quantiles(added, n=20)[-1], median(cpu), lag)
                cells = (name, len(added), *(f"{1000 * t:.1f} ms" for t in times), f"{sum(own)} of {at_once}")
                print(f"| {' | '.join(map(str, cells))} |", flush=True)
                met &= 1000 * median(added) < TARGET_MS and lag < PAUSE and all(own)
    return met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--conversations", type=int, default=5, help="timed for each API")
    parser.add_argument("--at-once", type=int, default=50, help="conversations that run side by side")
    options = parser.parse_args()
    sys.exit(not asyncio.run(main(options.conversations, options.at_once)))
