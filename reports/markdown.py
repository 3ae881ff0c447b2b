"""BENCHMARKS.md."""

from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from reports import listings, method, notices, scoreboard
from reports.bootstrap import MIN_TASKS
from reports.charts import charts_for, write_charts
from reports.compare import compare_arms
from reports.ledger import Ledger, make_ledger
from reports.tables import Run
from reports.text import DETAIL_LIMIT, Table, escape_markdown


class _Markup(str):
    """Text that is already Markdown. The template escapes every other value."""


def render(run: Run, charts_folder: str = "BENCHMARKS-charts") -> str:
    """The report's text, with links into `charts_folder`."""
    return _render(make_ledger(run), charts_folder)


def write_report(run: Run, path: Path) -> None:
    """Write the report to `path`, and its charts to a folder beside it named after its stem."""
    ledger, charts_folder = make_ledger(run), f"{path.stem}-charts"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(_render(ledger, charts_folder), encoding="utf-8", newline="\n")
    write_charts(ledger, path.with_name(charts_folder))


def _render(ledger: Ledger, charts_folder: str) -> str:
    run = ledger.run
    environment = Environment(
        loader=PackageLoader("reports"),
        undefined=StrictUndefined,
        finalize=lambda value: value if isinstance(value, _Markup) else escape_markdown(str(value)),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["table"] = _table
    return environment.get_template("benchmarks.md.j2").render(
        run=run,
        label=notices.label(run),
        notices=notices.kind_notices(run) + notices.warnings(ledger),
        plan=method.plan_line(run.info),
        passes=scoreboard.passes_table(ledger),
        boards=[scoreboard.make_board(comparison, run.simulated) for comparison in compare_arms(ledger)],
        totals=scoreboard.totals_table(ledger),
        charts=[(chart.title, _Markup(quote(f"{charts_folder}/{chart.file}"))) for chart in charts_for(ledger)],
        results=listings.results_table(ledger),
        retries=listings.retries_table(ledger),
        left_out=listings.left_out_table(ledger),
        unknown=listings.unknown_table(ledger),
        warm_starts=listings.warm_starts_table(run),
        failures=listings.failures_table(ledger),
        method=method.method_table(run),
        arms=method.arms_table(run.info),
        tasks=method.tasks_table(run.info),
        min_tasks=MIN_TASKS,
        detail_limit=DETAIL_LIMIT,
    )


def _table(table: Table) -> _Markup:
    if not table.rows:
        return _Markup("None.")
    header, *rows = ([escape_markdown(cell) for cell in row] for row in [table.header, *table.rows])
    rule = ["---:" if heading in table.numeric else "---" for heading in table.header]
    return _Markup("\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows]))
