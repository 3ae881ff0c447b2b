"""`--model reference`, and the ways of naming many tasks."""

import json
import shutil

import pandas as pd
import pytest

from harness.errors import BadInput
from harness.tasks.find import select_tasks
from tests.support import TWO_STAGES, make_task, pcbench


@pytest.mark.slow
async def test_the_reference_tests_a_set_up_and_gives_no_verdict(sandbox, tmp_path):
    make_task(tmp_path / "suite/staged", TWO_STAGES)
    make_task(tmp_path / "suite/wrong", **{"solution/solve_sh": "echo no"})
    (tmp_path / "suite/README.md").touch()
    words = ["--model", "reference", "--sandbox", sandbox.backend.name, "--out", "run"]
    ran = await pcbench("run", "--task", *sorted(tmp_path.glob("suite/*")), *words, cwd=tmp_path)
    assert (ran.status, "the reference solution failed on wrong." in ran.out) == (1, True)
    assert "Passing over" in ran.err and "Reference run: no live model ran" in ran.out
    outcomes = pd.read_parquet(tmp_path / "run/attempts.parquet").groupby("task").outcome.agg(list)
    assert outcomes.to_dict() == {"staged": ["pass"] * 2, "wrong": ["fail"] * 2}
    [comparison] = json.loads((await pcbench("report", tmp_path / "run", "--json")).out)["comparisons"]
    assert (comparison["verdict"], comparison["kind"]) == ("no verdict", "reference")
    assert (await pcbench("compare", "run", "run", cwd=tmp_path)).status == 3


async def test_a_task_with_no_solution_is_named(tmp_path):
    shutil.rmtree(make_task(tmp_path / "echo") / "solution")
    ran = await pcbench("run", "--task", tmp_path, "--model", "reference", "--dry-run")
    assert (ran.status, "echo: it has no reference solution" in ran.err) == (2, True)


def test_a_folder_gives_its_tasks_in_order_but_none_that_is_hidden_or_inside_another(tmp_path):
    for name in ("b", "group/a", ".cache/c", "b/given/inner"):
        make_task(tmp_path / name)
    assert [task.name for task in select_tasks([str(tmp_path), str(tmp_path / "b")])] == ["b", "a"]
    with pytest.raises(BadInput, match="holds no task"):
        select_tasks([str(tmp_path / "b/solution"), str(tmp_path / "group/a")])
