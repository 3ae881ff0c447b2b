"""`pcbench agent` as a user runs it, against a provider on loopback. Tests get a `AgentCli` as the fixture `cli`."""

import contextlib
import json
import re
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq

from tests.provider import Say, provider
from tests.support import finish, start_pcbench

DONE = Say("Done.")


def cell(*cells, **arguments):
    """A reply that calls the ipython tool."""
    return Say(raw_calls=tuple(("ipython", json.dumps({"code": code, **arguments})) for code in cells))


def results(request):
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]


def read_entries(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


@dataclass
class Talk:
    """One finished command."""

    status: int
    out: str
    err: str
    requests: list
    """The bodies that the provider was sent, in order."""
    sessions: Path

    @property
    def transcript(self):
        return Path(re.search("^Transcript: (.*)$", self.err, re.MULTILINE)[1])

    @property
    def entries(self):
        """The header first."""
        return read_entries(self.transcript)

    @property
    def folder(self):
        """Holds calls.parquet, the decision ledger and the children's transcripts."""
        return self.sessions / self.entries[0]["id"]

    @property
    def calls(self):
        return pq.read_table(self.folder / "calls.parquet").to_pylist()


class AgentCli:
    """A workspace, a folder of transcripts and a home for the engine, which last from one command to the next."""

    def __init__(self, folder, backend):
        self.workspace, self.sessions, self.home = folder / "my wörk", folder / "sessions", folder / "engine"
        self.workspace.mkdir()
        self.backend = backend

    def words(self, served, prompts):
        model = ["--model", "test/model-1", "--base-url", served.url, "--price", "5,0.5,6.25,30"]
        places = ["--workspace", self.workspace, "--sessions", self.sessions, "--sandbox", self.backend]
        return ["agent", *model, *places, *(word for prompt in prompts for word in ("-p", prompt))]

    @contextlib.asynccontextmanager
    async def start(self, script, *prompts, options=(), **environment):
        """The running process and its provider. Without prompts, the process reads lines."""
        async with provider(script) as served:
            environment = {"PRIME_CONTEXT_HOME": str(self.home)} | environment
            process = await start_pcbench(*self.words(served, prompts), *options, **environment)
            try:
                yield process, served
            finally:
                if process.returncode is None:
                    process.kill()
                await process.wait()

    async def talk(self, script, *prompts, options=(), stdin=b"", status=0, **environment):
        """Run to the end, which must come with that status. `script` is as for `Provider`."""
        async with self.start(script, *prompts, options=options, **environment) as (process, served):
            ran = await finish(process, stdin)
        assert ran.status == status, ran.err
        return Talk(ran.status, ran.out, ran.err, served.requests, self.sessions)
