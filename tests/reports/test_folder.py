import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import reports
from reports.data.folder import RunFolderError, read_info, write_info
from reports.data.schema import AttemptRow, CallRow, CheckRow
from reports.data.tables import load_run, write_tables
from tests.reports.runs import attempt, call, check, info, pair, saved

TABLES = ["attempts.parquet", "calls.parquet", "checks.parquet"]


def refusal(folder):
    with pytest.raises(RunFolderError) as caught:
        load_run(folder)
    assert str(caught.value).isprintable()
    return str(caught.value)


def test_info_round_trips(tmp_path):
    write_info(tmp_path / "new", info())
    assert read_info(tmp_path / "new") == info()


def test_writing_info_needs_no_heavy_import():
    code = "import sys, reports.data.folder; print({'pandas', 'numpy', 'matplotlib'} & set(sys.modules))"
    root = Path(reports.__file__).parent.parent
    assert subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True) == "set()\n"


def test_rows_are_sorted_and_checks_keep_the_judges_order(tmp_path):
    attempts = [attempt("b", "vanilla"), attempt("a", "vanilla", attempt=10), attempt("a", "vanilla", attempt=2)]
    calls = [call("a", "vanilla", 10), call("a", "vanilla", 2)]
    checks = [check("b", "vanilla", "m"), check("a", "vanilla", "z"), check("a", "vanilla", "y")]
    run = saved(tmp_path, attempts, calls, checks)
    assert run.attempts[["task", "attempt"]].to_numpy().tolist() == [["a", 2], ["a", 10], ["b", 1]]
    assert list(run.calls["call"]) == [2, 10]
    assert list(run.checks["name"]) == ["z", "y", "m"]


def test_unknown_integers_stay_integers(tmp_path):
    run = saved(tmp_path, [attempt("a", "context", None, input_tokens=None, edge_passed=None), attempt("a", "vanilla")])
    assert pq.read_schema(tmp_path / "attempts.parquet").field("input_tokens").type == pa.int64()
    assert run.attempts["input_tokens"].dtype == pd.Int64Dtype()
    assert run.attempts[["input_tokens", "edge_passed", "cost_usd"]].isna().sum().tolist() == [1, 1, 1]


def test_empty_tables_keep_their_schema(tmp_path):
    saved(tmp_path / "full", [attempt("a", "vanilla")], [call("a", "vanilla")], [check("a", "vanilla")])
    saved(tmp_path / "empty", [], tasks=["a"])
    for name, model in zip(TABLES, [AttemptRow, CallRow, CheckRow], strict=True):
        schema = pq.read_schema(tmp_path / "empty" / name)
        assert schema.names == list(model.model_fields)
        assert schema == pq.read_schema(tmp_path / "full" / name)


def test_surrogates_are_replaced_and_nul_is_kept(tmp_path):
    text = "a\udcffb\x00c"
    run = saved(tmp_path, [attempt("a", "vanilla", error=text)], [], [check("a", "vanilla", detail=text)], stopped=text)
    assert run.attempts["error"][0] == run.checks["detail"][0] == run.info.stopped == "a\ufffdb\x00c"


def test_a_failed_write_changes_no_table(tmp_path):
    saved(tmp_path, pair("a", 1, 2))
    before = {name: (tmp_path / name).read_bytes() for name in TABLES[:2]}
    (tmp_path / "checks.parquet").unlink()
    (tmp_path / "checks.parquet").mkdir()
    with pytest.raises(IsADirectoryError):
        write_tables(tmp_path, pair("a", 3, 4), [call("a", "vanilla")], [])
    assert {name: (tmp_path / name).read_bytes() for name in TABLES[:2]} == before
    assert sorted(path.name for path in tmp_path.iterdir()) == [*TABLES, "observations.parquet", "run.json"]


def test_a_folder_that_is_not_a_run(tmp_path):
    (tmp_path / "file").touch()
    assert refusal(tmp_path).endswith("is not a run: it has no run.json")
    assert refusal(tmp_path / "absent").endswith("is not a run: there is no such folder")
    assert refusal(tmp_path / "file").endswith("is not a run: there is no such folder")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"{", "run.json is damaged"),
        (b"\xff\xfe\xfd", "run.json is damaged"),
        (b"[]", "run.json is damaged: top level"),
        (b"{}", "run.json is damaged: pcbench_version: Field required"),
        (json.dumps({"format_version": 2, "new": 1}).encode(), "has format 2, but this pcbench reads 1: upgrade"),
        (info(arms=["x", "x"]).model_dump_json().encode(), "no name twice"),
        (info(arms=[]).model_dump_json().encode(), "a plan needs tasks, arms and repeats"),
    ],
    ids=["cut", "binary", "list", "empty", "newer", "twice", "no-arms"],
)
def test_unreadable_info(tmp_path, content, message):
    (tmp_path / "run.json").write_bytes(content)
    assert message in refusal(tmp_path)


def test_unreadable_tables(tmp_path):
    saved(tmp_path, pair("a", 1, 2))
    path = tmp_path / "attempts.parquet"
    table, content = pq.read_table(path), path.read_bytes()

    for damaged in b"", content[:-20], content[:4] + bytes(60) + content[64:]:
        path.write_bytes(damaged)
        assert "attempts.parquet is damaged" in refusal(tmp_path)
    pq.write_table(table.drop_columns("cost_usd"), path)
    assert "it has no column cost_usd" in refusal(tmp_path)
    for name, values in ("cost_usd", ["x", "y"]), ("cost_usd", [1, float("inf")]), ("outcome", ["won", "pass"]):
        pq.write_table(table.drop_columns(name).append_column(name, [values]), path)
        assert "attempts.parquet is damaged" in refusal(tmp_path)
    path.unlink()
    assert "attempts.parquet is missing" in refusal(tmp_path)


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (attempt("a", "vanilla"), "attempt 1 of a, vanilla, repeat 1 appears twice"),
        (attempt("a", "other"), "is not in the plan"),
        (attempt("a", "vanilla", repeat=2), "is not in the plan"),
    ],
)
def test_rows_that_do_not_fit_the_plan(tmp_path, extra, message):
    write_info(tmp_path, info())
    write_tables(tmp_path, [*pair("a", 1, 2), extra], [], [])
    assert message in refusal(tmp_path)
