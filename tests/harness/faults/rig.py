"""Runs of small tasks against a provider on loopback, and what they leave behind."""

import asyncio
import contextlib
import json
import re
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from harness.commands import run as command
from harness.run.spec import RunSpec
from tests.provider import Provider, Say, run
from tests.support import FILES, SOLVE, make_task, start_pcbench

SOLVES = run(SOLVE)
CALL_USD = 0.0008
"""What a reply of the usual size costs."""


def task_of(body):
    return re.search(r"This is <(.+?)>", json.dumps(body))[1]


def arm_of(body):
    return "context" if "prime_context" in json.dumps(body["tools"]) else "vanilla"


@dataclass
class Rig:
    folder: Path
    sandbox: str
    served: Provider = None
    scripts: dict = field(default_factory=dict)
    started: list = field(default_factory=list)

    @property
    def out(self):
        return self.folder / "run"

    def task(self, name, *replies, toml="", **files):
        """An echo task, whose every attempt gets these replies and then `Done.` A reply may be a function."""
        self.scripts[name] = replies
        return make_task(self.folder / name, toml, TASK_md=f"{FILES['TASK.md']}This is <{name}>.\n", **files)

    def reply(self, body):
        script, turn = self.scripts[task_of(body)], sum(each["role"] == "assistant" for each in body["messages"])
        reply = script[turn] if turn < len(script) else Say("Done.")
        return reply(body) if callable(reply) else reply

    def options(self, **more):
        model = {"model": "test/model-1", "base_url": self.served.url, "price": "5,0.5,6.25,30"}
        tasks = [str(self.folder / name) for name in self.scripts]
        return {"task": tasks, "arms": "vanilla", "sandbox": self.sandbox, "out": self.out, **model, **more}

    def words(self, **more):
        given = self.options(**more)
        pairs = [*(("task", task) for task in given.pop("task")), *given.items()]
        return ["run", *(f"--{name.replace('_', '-')}={value}" for name, value in pairs)]

    async def run(self, **more):
        """In this process, which saves starting one. Returns whether the plan was finished."""
        return await command.run(RunSpec.parse(**self.options(**more))) == 0

    async def resume(self, dry_run=False, **typed):
        return await command.run(RunSpec.parse(**{"resume": self.out, **typed}), dry_run) == 0

    async def start(self, *words, **environment):
        self.started.append(await start_pcbench(*words, **environment))
        return self.started[-1]

    def table(self, name="attempts", folder=None):
        return pd.read_parquet((folder or self.out) / f"{name}.parquet")

    def outcomes(self, folder=None):
        """Of each task, in the order of arm, repeat and attempt."""
        return self.table(folder=folder).groupby("task").outcome.agg(list).to_dict()

    def ended(self, pattern="*"):
        return sorted(self.out.glob(f"attempts/{pattern}/attempt.json"))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def processes():
    """The parent and command line of every process that is alive."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            state, parent = (folder / "stat").read_bytes().rpartition(b")")[2].split()[:2]
            if state != b"Z":
                found[int(folder.name)] = int(parent), (folder / "cmdline").read_bytes()
    return found


def named(marker):
    return [pid for pid, (_, words) in processes().items() if words.startswith(marker.encode())]


def containers_of(sandbox, *harnesses):
    if sandbox.backend.name != "docker":
        return []
    listed = sandbox.backend.client.api.containers(all=True, filters={"label": "pcbench"})
    return [each for each in listed if each["Labels"]["pcbench"] in {str(process.pid) for process in harnesses}]


async def eventually(condition):
    """As `until`, for what takes a whole run on a busy machine."""
    async with asyncio.timeout(600):
        while not condition():
            await asyncio.sleep(0.01)
