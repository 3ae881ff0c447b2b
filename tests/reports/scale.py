"""Times `pcbench report` on made-up runs of 10,000 and 100,000 attempts: `python -m tests.reports.scale`."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from reports.data.folder import write_info
from tests.reports.runs import attempt, call, check, info, saved

CALLS, CHECKS = 12, 6


def make_run(folder, tasks, repeats):
    """Stretches a run of one attempt, since a million row objects would take longer than the report."""
    saved(folder, [attempt("t", "vanilla")], [call("t", "vanilla")], [check("t", "vanilla", passed=True)])
    names, rng = [f"task-{n}" for n in range(tasks)], np.random.default_rng(0)
    write_info(folder, info(tasks=names, repeats=repeats))
    for table, each in (("attempts", 1), ("calls", CALLS), ("checks", CHECKS)):
        task, repeat, arm, number = np.indices((tasks, repeats, 2, each)).reshape(4, -1)
        rows = pq.read_table(folder / f"{table}.parquet").take(np.zeros(len(task), int))
        columns = {"task": pa.array(names).take(task), "arm": pa.array(["vanilla", "context"]).take(arm)}
        columns |= {"repeat": repeat + 1, "call": number + 1, "provider_tokens": rng.integers(1000, 9000, len(task))}
        columns |= {name: rng.lognormal(0, 0.5, len(task)) for name in ("cost_usd", "agent_seconds")}
        for name in columns.keys() & set(rows.column_names):
            rows = rows.set_column(rows.column_names.index(name), name, pa.array(columns[name]))
        pq.write_table(rows, folder / f"{table}.parquet")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        make_run(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
        sys.exit()
    for tasks, repeats in ((100, 50), (1000, 50), (50_000, 1)):
        with tempfile.TemporaryDirectory() as folder:
            # In a process of its own: a child's peak memory starts at its parent's.
            subprocess.run([sys.executable, "-m", __spec__.name, folder, str(tasks), str(repeats)], check=True)
            started = time.monotonic()
            report = subprocess.Popen([sys.executable, "-m", "harness", "report", folder], stdout=subprocess.DEVNULL)
            _, status, used = os.wait4(report.pid, 0)
            figures = f"{time.monotonic() - started:.1f} s, {used.ru_maxrss / 1024:.0f} MB"
            print(f"{tasks:,} tasks × {repeats} repeats × 2 arms: {'failed' if status else figures}")
