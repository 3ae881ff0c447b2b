"""The commands that read a run folder, or make one from a table: report, view, import and export."""

import json
import sys
import webbrowser
from functools import partial
from pathlib import Path

from harness.api.results import checked_output
from harness.errors import BadInput
from harness.run.reading import read_run
from harness.store.folder import REPORT, VIEW, claim, refuse_used
from prime_context.errors import plain
from reports.data.folder import encodable, replacing, write_info
from reports.data.schema import AttemptKey, Selection
from reports.data.tables import KEY, write_tables


def report(folder: Path, output: Path | None, select: Selection, as_data: bool, check: bool) -> bool:
    """Returns False if `check` finds the report out of date."""
    from reports.render.json_report import as_json

    if as_data and (check or output):
        raise BadInput("--json prints to standard output; it does not go with -o or --check")
    run, path = read_run(folder, select), checked_output(output or folder / REPORT, ".md")
    if as_data:
        print(json.dumps(as_json(run), indent=2))
        return True

    from reports.render.markdown import render, write_report

    if check:
        current = path.is_file() and path.read_text("utf-8", "replace") == render(run, f"{path.stem}-charts")
        print(plain(f"{path} {'matches' if current else 'differs from'} the run in {folder}"))
        return current
    write_report(run, path)
    print(plain(f"Wrote {path}"))
    return True


def view(folder: Path, output: Path | None, select: Selection, launch: bool) -> None:
    from harness.store.evidence import read_evidence
    from reports.render.viewer.page import render_html

    run, path = read_run(folder, select), checked_output(output or folder / VIEW, ".html")
    with replacing(path) as file:
        for piece in render_html(run, partial(read_evidence, folder)):
            file.write(encodable(piece).encode())
    print(plain(f"Wrote {path}"), flush=True)
    if launch:
        webbrowser.open(path.resolve().as_uri())


def import_table(table: Path, folder: Path, baseline: str | None) -> None:
    from reports.data.csv_table import import_csv
    from reports.render.markdown import write_report
    from reports.render.summary import closing_summary

    refuse_used(folder)
    warnings: list[str] = []
    info, attempts = import_csv(table, baseline, warnings.append)
    claim(folder)
    write_tables(folder, attempts, [], [])
    write_info(folder, info)
    run = read_run(folder)
    write_report(run, folder / REPORT)
    print(plain(f"{closing_summary(run)}\n\nReport: {folder / REPORT}"), flush=True)
    for warning in warnings:
        print(plain(f"pcbench: warning: {warning}"), file=sys.stderr)


def export_csv(folder: Path, output: Path | None) -> None:
    from reports.data import csv_table

    text = csv_table.export_csv(read_run(folder))
    if output is None:
        sys.stdout.buffer.write("\r\n".join(map(plain, text.split("\r\n"))).encode())
        return
    with replacing(checked_output(output, ".csv")) as file:
        # The byte-order mark tells Excel that this is UTF-8.
        file.write(text.encode("utf-8-sig"))
    print(plain(f"Wrote {output}"))


def export_atif(folder: Path, output: Path | None) -> None:
    from harness.store.records import load_result
    from harness.store.turns import attempt_folder, has_turns, read_turns
    from reports.data.atif import trajectory

    run, target, written = read_run(folder), output or folder / "atif", 0
    for key in run.attempts[KEY].to_dict("records"):
        found = attempt_folder(folder, AttemptKey.model_validate(key))
        if found and has_turns(found) and (turns := read_turns(found)):
            with replacing(target / f"{found.name}.json") as file:
                file.write(json.dumps(trajectory(run.info, load_result(found).attempt, turns), indent=1).encode())
            written += 1
    if not written:
        raise BadInput(f"{folder} has no transcripts, which ATIF needs; use --format csv")
    print(plain(f"Wrote {written} of {len(run.attempts)} attempts to {target}"))
