"""Real pi as a user runs it, over RPC, in namespaces of its own. Its only network is a loopback with the test model."""

import asyncio
import contextlib
import json
import re
import socket
import sys
from dataclasses import dataclass, field
from pathlib import Path

from aiohttp import web

from tests.provider import Provider, Say

PORT = 18471
URL = f"http://127.0.0.1:{PORT}/v1"
PROBE = Path(__file__).with_name("probe.ts")
LOG = 'for n in $(seq {}); do echo "INFO step $n of the batch was loaded"; done'
# Opens the model's port inside the namespace, and hands it to the test outside.
LAUNCH = f"""
import os, socket, sys
with socket.socket(fileno=int(sys.argv[1])) as out, socket.create_server(("127.0.0.1", {PORT})) as port:
    socket.send_fds(out, [b"."], [port.fileno()])
os.execv(sys.argv[2], sys.argv[2:])
"""


def text(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


def last(request):
    return text(request["messages"][-1])


def recover(**arguments):
    return Say(raw_calls=(("prime_context", json.dumps(arguments)),))


def whole(request):
    return "\n".join(map(text, request["messages"]))


def anchors(request):
    return "\n".join(re.findall("(?s)<prime_context_anchor>.*?</prime_context_anchor>", whole(request)))


@dataclass
class Pi:
    """One user's machine. `replies` answers the requests that have tools, and `aside` those that have none."""

    command: list
    bwrap: str
    home: Path
    replies: list = field(default_factory=list)
    aside: object = lambda body: Say("A summary.")
    events: list = field(default_factory=list)
    folder: str = ".pi"
    idle: str = "agent_settled"

    def __post_init__(self):
        self.model = Provider(lambda body: self.reply(body) if body.get("tools") else self.aside(body))
        self.project = self.home / "my prøject"
        self.project.mkdir(parents=True)
        models = [{"id": name, "contextWindow": 128000, "input": ["text", "image"]} for name in ("big", "small")]
        provider = {"baseUrl": URL, "api": "openai-completions", "apiKey": "agents-key", "models": models}
        self.write(f"{self.folder}/agent/models.json", json.dumps({"providers": {"test": provider}}))
        settings = {"compaction": {"keepRecentTokens": 1}, "retry": {"enabled": False}}
        self.write(f"{self.folder}/agent/settings.json", json.dumps(settings | {"autoRefine": {"enabled": False}}))

    def reply(self, body):
        return self.replies.pop(0) if self.replies else Say("Done.")

    def write(self, name, content):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(content)

    @property
    def solves(self):
        return [request for request in self.model.requests if request.get("tools")]

    @property
    def asides(self):
        return [request for request in self.model.requests if not request.get("tools")]

    @property
    def errors(self):
        return [event["error"] for event in self.events if event["type"] == "extension_error"]

    @contextlib.asynccontextmanager
    async def running(self, *options, then="", **environment):
        """`then` is a shell command to run in the namespaces after pi has gone. `self.rest` gets its output."""
        ours, theirs = socket.socketpair()
        home = str(self.home)
        walls = ["--unshare-all", "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
        places = ["--tmpfs", "/run", "--bind", home, home, "--chdir", str(self.project)]
        words = [*self.command, "--offline", "--provider", "test", "--model", "big", "--mode", "rpc", "-e", PROBE]
        launch = [sys.executable, "-ISc", LAUNCH, str(theirs.fileno()), "/bin/sh", "-c", f'"$@"; {then}', "sh"]
        self.process = await asyncio.create_subprocess_exec(
            *(self.bwrap, *walls, *places, *launch, *words, *options),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env={"HOME": home, "TMPDIR": "/run", "PATH": "/usr/bin:/bin", "PI_TELEMETRY": "0", **environment},
            pass_fds=[theirs.fileno()],
            limit=2**26,
        )
        theirs.close()
        app = web.Application(client_max_size=2**26)
        app.router.add_post("/{path:.*}", self.model.answer)
        runner = web.AppRunner(app, shutdown_timeout=0.1)
        await runner.setup()
        try:
            with ours:
                [port] = (await asyncio.to_thread(socket.recv_fds, ours, 1, 1))[1]
            await web.SockSite(runner, socket.socket(fileno=port)).start()
            yield self
            self.process.stdin.close()
            self.rest = (await asyncio.wait_for(self.process.stdout.read(), 90)).decode()
        finally:
            with contextlib.suppress(ProcessLookupError):
                self.process.kill()
            await self.process.wait()
            await runner.cleanup()

    async def until(self, kind):
        async with asyncio.timeout(120):
            while True:
                self.events.append(event := json.loads(await self.process.stdout.readline()))
                if event["type"] == kind:
                    return event

    async def rpc(self, kind, **fields):
        self.process.stdin.write(json.dumps({"type": kind, **fields}).encode() + b"\n")
        answer = await self.until("response")
        assert answer["success"], answer
        return answer.get("data")

    async def say(self, message, *replies):
        """A prompt, and the last request that it led to."""
        self.replies += replies
        start = len(self.events)
        await self.rpc("prompt", message=message, streamingBehavior="followUp")
        if not any(event["type"] == self.idle for event in self.events[start:]):
            await self.until(self.idle)
        return self.solves[-1]

    async def slash(self, line):
        """A command, and what it showed."""
        start = len(self.events)
        await self.rpc("prompt", message=line, streamingBehavior="followUp")
        return "\n".join(event["message"] for event in self.events[start:] if event.get("method") == "notify")

    async def fork(self, message):
        """Fork from just before a message."""
        [entry] = [item for item in (await self.rpc("get_fork_messages"))["messages"] if item["text"] == message]
        await self.rpc("fork", entryId=entry["entryId"])

    async def transcript(self):
        return Path((await self.rpc("get_state"))["sessionFile"]).read_text()
