"""`pcbench run --window`."""

import json

import pandas as pd
import pytest

from tests.provider import Say, provider, run
from tests.support import SOLVE, make_task, pcbench


@pytest.mark.slow
async def test_the_window_decides_compaction_and_a_resume_keeps_it(sandbox, tmp_path):
    def answer(body):
        if "replaced by your summary" in json.dumps(body["messages"][-1]):
            return Say("The gist.")
        return Say("Done.") if len(body["messages"]) > 2 else run(SOLVE, usage=(3500, 0, 0, 10))

    make_task(tmp_path / "echo")
    (tmp_path / "roomy.toml").write_text("window = 64000\n")
    async with provider(answer) as model:
        plan = f"--task echo --arms vanilla,roomy.toml --repeats 2 --concurrency 2 --sandbox {sandbox.backend.name}"
        live = f"--model ollama/m --base-url {model.url} --price 1,1,1,1 --window 4096 --budget-usd 0.009"
        first = await pcbench("run", *plan.split(), *live.split(), "--out", "run", cwd=tmp_path)
        changed = await pcbench("run", "--resume", "run", "--window", "8192", cwd=tmp_path)
        resumed = await pcbench("run", "--resume", "run", "--budget-usd", "1", cwd=tmp_path)
    assert (first.status, changed.status, resumed.status) == (3, 2, 0), first.err + resumed.err
    assert "--window was 4096 and is now 8192" in changed.err
    calls = pd.read_parquet(tmp_path / "run/calls.parquet")
    assert calls[calls.purpose == "compaction"][["arm", "repeat"]].values.tolist() == [["vanilla", 1], ["vanilla", 2]]
