"""Puts the page together from its templates, styles and scripts."""

import base64
import hashlib
import json
from collections.abc import Callable, Iterator
from importlib.resources import files
from itertools import groupby
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from reports.data.evidence import EvidenceOf
from reports.data.tables import Run
from reports.data.turns import ToolUse
from reports.render.contents import contents
from reports.render.viewer.attempts import MOST_ATTEMPTS, AttemptReader
from reports.render.viewer.pairs import difference, pairs_of
from reports.render.viewer.requests import compare_requests
from reports.stats.ledger import make_ledger
from reports.text import count, dollars, plural, seconds, spend

_TEMPLATES = "templates/viewer"
_STYLES = ["base.css", "overview.css", "pair.css"]
_SCRIPTS = ["sort.js", "steps.js", "chart.js", "calls.js", "route.js"]
_DIFF_LINES = {"+": "added", "-": "removed", "@": "hunk"}


def render_html(run: Run, evidence_of: EvidenceOf) -> Iterator[str]:
    """The page, piece by piece. It loads nothing, and runs no script but its own."""
    ledger = make_ledger(run)
    script = _joined(_SCRIPTS)
    environment = _environment()
    environment.globals |= contents(ledger)
    return environment.get_template("page.html.j2").generate(
        pairs=list(pairs_of(ledger)),
        spent=ledger.spent[ledger.counted["done"]],
        read_attempts=AttemptReader(ledger, evidence_of).read,
        script=Markup(script),
        style=Markup(_joined(_STYLES)),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _joined(names: list[str]) -> str:
    return "\n".join((files("reports.render") / _TEMPLATES / name).read_text("utf-8") for name in names)


def _environment() -> Environment:
    loader = PackageLoader("reports.render", _TEMPLATES)
    environment = Environment(loader=loader, undefined=StrictUndefined, autoescape=True)
    environment.trim_blocks = environment.lstrip_blocks = True
    environment.filters |= {show.__name__: _or_unknown(show) for show in (dollars, count, seconds)}
    environment.filters |= {"plural": plural, "cost": _cost, "command": _command, "diff_blocks": _diff_blocks}
    environment.tests["known"] = pd.notna
    environment.globals |= {
        "difference": difference,
        "compare_requests": compare_requests,
        "most_attempts": MOST_ATTEMPTS,
    }
    return environment


def _number(value: Any) -> float:
    return float("nan") if pd.isna(value) else float(value)


def _or_unknown(show: Callable[[float], str]) -> Callable[[Any], str]:
    return lambda value: show(_number(value))


def _cost(row: Any) -> str:
    return spend(_number(row.cost_usd), _number(row.known_cost_usd))


def _command(use: ToolUse) -> str:
    """A shell command as it was typed. Any other call is its tool, then a line for each argument."""
    if isinstance(command := use.arguments.get("command"), str) and len(use.arguments) == 1:
        return command
    lines = [
        f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in use.arguments.items()
    ]
    return "\n".join([str(use.tool), *lines])


def _diff_blocks(diff: str) -> Iterator[tuple[str, str]]:
    """Runs of lines of one kind, with the kind."""
    for kind, lines in groupby(diff.removesuffix("\n").split("\n"), lambda line: _DIFF_LINES.get(line[:1], "same")):
        yield kind, "\n".join(lines) + "\n"
