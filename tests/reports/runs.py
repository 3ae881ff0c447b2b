"""Small runs for the tests, written to a folder and read back."""

from datetime import UTC, datetime

from reports.data.folder import write_info
from reports.data.schema import ArmInfo, AttemptRow, CallRow, Caps, CheckRow, ModelInfo, Prices, RunInfo, TaskInfo
from reports.data.tables import load_run, write_tables


def info(tasks=("a",), arms=("vanilla", "context"), kind="live", base_url=None, **changes):
    prices = Prices(input=5, cache_read=0.5, cache_write=6.25, output=30, source="a price list")
    task = {"task_class": "N", "stages": 1, "digest": "d" * 64, "runtime": "e" * 64, "walkthrough_author": "model-x"}
    fields = {
        "pcbench_version": "0.1.0",
        "started": datetime(2026, 1, 2, 3, 4, tzinfo=UTC),
        "tasks": [TaskInfo(name=name, title=f"Title of {name}", **task) for name in tasks],
        "arms": [ArmInfo(name=name, description="An arm", version="1", settings={"keep": 10}) for name in arms],
        "repeats": 1,
        "seed": 7,
        "concurrency": 6,
        "model": ModelInfo(name="m-1", kind=kind, api="chat", base_url=base_url, effort="medium", prices=prices),
        "caps": Caps(attempt_usd=5, run_usd=100, attempt_tokens=None),
        "sandbox": "bubblewrap",
        "machine": "Linux x86_64",
        "packages": ["python=3.12.1=0"],
        "worst_loop_lag": 0.042,
    }
    return RunInfo(**fields | changes)


def attempt(task, arm, cost=1.0, outcome="pass", **changes):
    fields = {
        "repeat": 1,
        "attempt": 1,
        "main_passed": 5 if outcome == "pass" else 0,
        "main_total": 5,
        "edge_passed": outcome == "pass",
        "progress": 5,
        "agent_seconds": 10,
        "wait_seconds": 0,
        "known_cost_usd": cost or 0,
        "cost_basis": "list_price",
        "model_calls": 2,
        "input_tokens": 100,
        "cache_read_tokens": 200,
        "cache_write_tokens": 300,
        "output_tokens": 400,
        "provider_tokens": 1000,
        "error": None,
    }
    return AttemptRow(task=task, arm=arm, cost_usd=cost, outcome=outcome, **fields | changes)


def call(task, arm, number=1, **changes):
    fields = {
        "repeat": 1,
        "attempt": 1,
        "purpose": "solve",
        "model": "m-1",
        "seconds": 1,
        "refusals": 0,
        "cost_usd": 0.5,
        "cost_basis": "list_price",
        "input_tokens": 50,
        "cache_read_tokens": 100,
        "cache_write_tokens": 150,
        "output_tokens": 200,
        "warm_start": False,
        "error": None,
    }
    return CallRow(task=task, arm=arm, call=number, **fields | changes)


def check(task, arm, name="totals", passed=False, detail=""):
    return CheckRow(task=task, arm=arm, repeat=1, attempt=1, name=name, kind="main", passed=passed, detail=detail)


def pair(task, baseline_cost, arm_cost, **changes):
    return [attempt(task, "vanilla", baseline_cost, **changes), attempt(task, "context", arm_cost, **changes)]


def saved(folder, attempts, calls=(), checks=(), **changes):
    """A run whose plan is the tasks of `attempts`, unless `tasks` says otherwise."""
    changes.setdefault("tasks", list(dict.fromkeys(row.task for row in attempts)))
    write_info(folder, info(**changes))
    write_tables(folder, attempts, calls, checks)
    return load_run(folder)
