"""`pcbench report`."""

import json
from pathlib import Path

from harness.errors import BadInput
from harness.terminal import plain
from reports.compare import as_json
from reports.markdown import render, write_report
from reports.tables import load_run


def report(folder: Path, output: Path | None, as_data: bool, check: bool) -> bool:
    """Returns False if `check` finds the report out of date."""
    if as_data and (check or output):
        raise BadInput("--json prints to standard output; it does not go with -o or --check")
    run, path = load_run(folder), output or folder / "BENCHMARKS.md"
    if as_data:
        print(json.dumps(as_json(run), indent=2))
        return True
    if check:
        current = path.is_file() and path.read_text("utf-8", "replace") == render(run, f"{path.stem}-charts")
        print(plain(f"{path} {'matches' if current else 'differs from'} the run in {folder}"))
        return current
    if path.suffix.lower() not in (".md", ".markdown"):
        raise BadInput(f"-o takes a Markdown file, such as BENCHMARKS.md, not {path}")
    write_report(run, path)
    print(plain(f"Wrote {path}"))
    return True
