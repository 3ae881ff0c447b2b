"""Small tasks, and ways to run them."""

import asyncio
import contextlib
import json
import os
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

from arms.definition import load_arms
from harness.attempt.attempt import Attempt
from harness.attempt.unrecorded import rehearse
from harness.gateway.accounts import Budget
from harness.gateway.endpoints import Endpoint, Upstream, simulated_endpoint
from harness.gateway.prices import GivenPrices
from harness.gateway.server import Gateway
from harness.models.protocol import LiveModel
from harness.models.scripted_model import ScriptedModel
from harness.tasks.find import load_task
from harness.tasks.protocol import TaskContext
from reports.data.schema import AttemptKey, Caps

SHARED = Path(__file__).parents[2] / "shared"
"""Other people's transcripts, which the repository does not hold."""
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the folder of real transcripts is not here")

KEY = "sk-test-3f9c1e7a5b2d48c6a0e1"

FILES = {
    "task.toml": 'title = "Echo"\nclass = "N"\ndeliverables = ["solve.sh"]\n',
    "TASK.md": "Write solve.sh, which prints the word in inputs/word.txt.\n",
    "fixture.py": """
        from kit import write

        def generate(out, seed, stage, edge):
            write(out / f"inputs/{'word' if stage == 1 else stage}.txt", f"word-{seed}-{stage}\\n")
            return f"word-{seed}-1\\n"
    """,
    "checks.py": """
        from kit import Case, check, equal

        @check
        def word():
            with Case() as case:
                equal(case.run("bash solve.sh").stdout, case.truth, "the word")
    """,
    "solution/solve.sh": "cat inputs/word.txt\n",
    "wrong.toml": """
        [[wrong]]
        check = "word"
        mistake = "Prints the name"
        edits = [{ file = "solve.sh", old = "cat", new = "echo" }]
    """,
}
SOLVE = "echo 'cat inputs/word.txt' > solve.sh"
TWO_STAGES = '[[stages]]\ncompact_after = true\n[[stages]]\nmessage = "Check it once more."\n'


def make_task(folder, toml="", steps=None, **files):
    """The echo task, with more task.toml, a walkthrough, and files replaced by name, as in checks_py."""
    replaced = {".".join(name.rsplit("_", 1)): text for name, text in files.items()}
    for name, text in ({**FILES, "task.toml": FILES["task.toml"] + toml} | replaced).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text))
    if steps:
        records = [{"author": "a test", "recorded_with": "manual", "tries": 1}, *steps]
        (folder / "walkthrough.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return folder


def caps(attempt_usd=None, run_usd=None, attempt_tokens=None):
    return Caps(attempt_usd=attempt_usd, run_usd=run_usd, attempt_tokens=attempt_tokens)


def live_model(provider, api="chat", window=128_000):
    prices = GivenPrices.parse("5,0.5,6.25,30")
    return Endpoint("live", "test", "model-1", api, None, prices, window, Upstream(provider.url, KEY))


async def attempt(sandbox, task, model=None, player=None, arm="vanilla", limits=None):
    """One attempt at the task in a folder. It is stored beside that folder."""
    [loaded], endpoint = load_arms([str(arm)]), model or simulated_endpoint("scripted")
    key = AttemptKey(task=task.name, arm=loaded.name, repeat=1, attempt=1)
    model = ScriptedModel(endpoint, {task.name: player.steps}, rehearse) if player else LiveModel(endpoint)
    async with contextlib.aclosing(TaskContext(sandbox)) as context, model.start(), Gateway.start() as gateway:
        prepared, folder = await load_task(task).prepare(context), task.parent / f"attempt-{loaded.name}"
        return await Attempt(key, prepared, loaded, model, gateway, Budget(limits or caps()), folder).run()


@dataclass
class Ran:
    status: int
    out: str
    err: str


async def start_pcbench(*words, cwd=None, **environment):
    clean = {name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")}
    pipe = asyncio.subprocess.PIPE
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "harness", *map(str, words)),
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        cwd=cwd,
        env=clean | environment,
    )


async def finish(process, stdin=b""):
    out, err = await process.communicate(stdin)
    return Ran(process.returncode, out.decode(), err.decode())


async def pcbench(*words, stdin=b"", **keywords):
    return await finish(await start_pcbench(*words, **keywords), stdin)


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.05)
