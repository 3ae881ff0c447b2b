"""What the gateway saw in each arm's requests: what was really sent, what was used, and what went wrong."""

from collections.abc import Iterator
from itertools import combinations

import pandas as pd

from reports.data.tables import KEY, Run
from reports.stats.ledger import Ledger
from reports.text import DETAIL_LIMIT, MOST_ROWS, Table, plain, plural

_ACTS_LATER = {"keep_results", "max_result_characters", "control", "commitments", "window", "engine", "proxy"}
"""The settings of an arm that need not show in its first request."""
_NOT_SENT = {"price", "prices", "base_url", "expect"}


def sent_table(run: Run) -> Table:
    """It has no rows for a run that did not record its requests."""
    rows = []
    for arm in run.arms:
        if prompts := run.observed("system_prompt", arm):
            models = ", ".join(run.observed("model", arm))
            lacked = "not all that was expected" if run.observed("untreated", arm) else ""
            found = plain(", ".join(run.observed("treated", arm)), DETAIL_LIMIT) or lacked
            rows.append([arm, models, run.effort_of(arm), found or "nothing was expected", _prompts(prompts)])
    return Table(["Arm", "Model", "Effort", "Treatment found", "System prompt"], rows)


def _prompts(prompts: list[str]) -> str:
    if not any(prompts):
        return "none"
    sizes = " to ".join(f"{size:,}" for size in sorted({min(map(len, prompts)), max(map(len, prompts))}))
    return f"{sizes} characters: {plain(max(prompts, key=len), DETAIL_LIMIT)}"


def use_table(ledger: Ledger) -> Table:
    """Each tool and skill that a charged attempt used, and each tool that only some arms offered."""
    run, attempts = ledger.run, ledger.attempts
    seen = run.observations.merge(attempts.loc[attempts["charged"], KEY], on=KEY)
    uses = seen[seen["kind"].isin(["tool", "skill"])].groupby(["kind", "value", *KEY]).size()
    totals = uses.groupby(["kind", "value", "arm"]).agg(["sum", "size"]).to_dict("index")
    offered = {arm: set(run.observed("offered_tool", arm)) for arm in run.arms}
    known = [names for arm, names in offered.items() if run.observed("model", arm)]
    varied = {name for one in known for other in known for name in one - other}
    everywhere = {name for names in known for name in names}

    def cell(kind: str, name: str, arm: str) -> str:
        if total := totals.get((kind, name, arm)):
            return f"{total['sum']:,} in {plural(total['size'], 'attempt')}"
        return "not offered" if kind == "tool" and name in varied - offered[arm] else "0"

    # An MCP server that every arm has is paid for in every request, so it is worth knowing that none used it.
    unused = varied | {name for name in everywhere if name.startswith("mcp__")}
    used = {(kind, name) for kind, name, *_ in uses.index}
    names = sorted(used | {("tool", name) for name in unused}, key=lambda each: (each[0] != "tool", each[1]))
    rows = [[f"{kind.capitalize()} {name}", *(cell(kind, name, arm) for arm in run.arms)] for kind, name in names]
    return Table(["Tool or skill", *run.arms], rows[:MOST_ROWS], run.arms, len(rows[MOST_ROWS:]))


def refusals(run: Run) -> pd.DataFrame:
    return run.observations[run.observations["kind"] == "refusal"]


def other_models(run: Run) -> Iterator[tuple[str, str]]:
    """Each arm whose main requests went to a model that the run did not name for it, with that model."""
    for arm in run.arms:
        named = run.info.model_of(arm).name
        yield from ((arm, sent) for sent in run.observed("model", arm) if sent not in (named, named.partition("/")[2]))


def alike_arms(run: Run) -> Iterator[tuple[str, str]]:
    """Arms that are set up to send different requests, but began every task that they share with the same one."""
    first = run.observations[run.observations["kind"] == "first_request"]
    digests = {arm: first[first["arm"] == arm].groupby("task")["value"].agg(set).to_dict() for arm in run.arms}
    for one, other in combinations(run.info.arms, 2):
        differing = {key for key in one.settings | other.settings if one.settings.get(key) != other.settings.get(key)}
        # A simulated model takes the place of any that an arm names.
        differing -= _NOT_SENT | ({"model", "effort"} if run.simulated else set())
        ours, theirs = digests[one.name], digests[other.name]
        same = [ours[task] & theirs[task] for task in ours if task in theirs]
        if differing and not differing & _ACTS_LATER and same and all(same):
            yield one.name, other.name
