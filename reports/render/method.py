"""How a run was made, from `run.json`."""

import json
import re
from datetime import UTC, datetime

from reports.data.schema import Caps, ModelInfo, Prices, RunInfo
from reports.data.tables import Run
from reports.stats.ledger import SELECTION_RULES
from reports.stats.pricing import other_rates
from reports.text import MOST_ROWS, UNKNOWN, Table, plain, plural

_SETTINGS_LIMIT = 2000
_COST_BASES = {
    "billed": "billed by the provider",
    "list_price": "reported usage at list prices",
    "simulated": "simulated",
}
_NETWORKS = {
    "build": "granted only to build the images of Harbor tasks",
    "all": "granted to the builds, agents and verifiers of Harbor tasks",
}
# A report gets shared, and a URL can carry a key before its host or after its path.
_URL_SECRETS = re.compile(r"(?<=//)[^/]*@|[?#].*")


def plan_line(info: RunInfo) -> str:
    return f"{plural(len(info.tasks), 'task')} × {plural(len(info.arms), 'arm')} × {plural(info.repeats, 'repeat')}"


def method_table(run: Run) -> Table:
    info = run.info
    bases = sorted(run.attempts["cost_basis"].dropna().unique())
    lag = info.worst_loop_lag
    plan = {"Selection rule": SELECTION_RULES[run.select]}
    if info.source:
        return Table(["Item", "Value"], [("Imported from", info.source), ("Plan", plan_line(info)), *plan.items()])
    own = {arm.name: arm.model for arm in info.arms if arm.model}
    # An agent may send an effort of its own, so the one that was set is given only if nothing better is known.
    with_effort = not (run.observations["kind"] == "effort").any()
    other_prices = {
        f"Prices of {model} under {arm}": _rates(*rates)
        for arm in run.arms
        for model, rates in other_rates(run, arm).items()
    }
    rows = {
        "Model": _model(info.model, with_effort),
        **{f"Model of {arm}": f"{_model(m, with_effort)}; prices {_prices(m.prices)}" for arm, m in own.items()},
        "Models called": ", ".join(sorted(run.calls["model"].unique())) or "none recorded",
        "Prices": _prices(info.model.prices),
        **other_prices,
        "Cost basis": "; ".join(_COST_BASES.get(basis, basis) for basis in bases) or UNKNOWN,
        "Caps": _caps(info.caps),
        "Plan": f"{plan_line(info)}; concurrency {info.concurrency}; seed {info.seed}"
        + (f"; a failed attempt is retried {plural(info.retry_failed, 'time')}" if info.retry_failed else ""),
        **plan,
        "Sandbox": info.sandbox,
        **({"Network": _NETWORKS[info.network]} if info.network != "none" else {}),
        **({"Host variables passed on": ", ".join(info.passed_variables)} if info.passed_variables else {}),
        "Runtime": ", ".join(info.packages) or "no packages recorded",
        "Machine": info.machine,
        "Longest pause of the harness": UNKNOWN if lag is None else f"{lag * 1000:,.0f} ms",
        "Waits for the provider": f"{run.attempts['wait_seconds'].sum():,.1f} s, not counted as agent time",
        "Started": _moment(info.started),
        "Finished": _moment(info.finished) if info.finished else "not recorded",
        "pcbench": info.pcbench_version,
    }
    return Table(["Item", "Value"], list(rows.items()))


def arms_table(info: RunInfo) -> Table:
    rows = []
    for arm in info.arms:
        # Only the built-in agent has this prompt.
        shown = {
            key: value for key, value in arm.settings.items() if key != "system_prompt" or "host" not in arm.settings
        }
        settings = plain(json.dumps(shown, sort_keys=True, ensure_ascii=False), _SETTINGS_LIMIT)
        name = f"{arm.name} (baseline)" if arm is info.arms[0] else arm.name
        rows.append([name, arm.description, arm.version, settings if arm.settings else "none"])
    return Table(["Arm", "Description", "Version", "Settings"], rows)


def tasks_table(info: RunInfo) -> Table:
    rows = [
        [task.name, task.title, task.task_class, str(task.stages or ""), _short(task.digest), _short(task.runtime)]
        for task in info.tasks[:MOST_ROWS]
    ]
    return Table(
        ["Task", "Title", "Class", "Stages", "Digest", "Runtime"], rows, ["Stages"], len(info.tasks) - len(rows)
    )


def _model(model: ModelInfo, with_effort: bool) -> str:
    parts = [f"{model.name} ({model.kind})", f"{model.api} API"]
    if model.effort and with_effort:
        parts.append(f"effort {model.effort} asked for")
    if model.window:
        parts.append(f"a window of {model.window:,} tokens")
    if model.base_url:
        parts.append(f"at {_URL_SECRETS.sub('', model.base_url)}")
    return ", ".join(parts)


def _prices(prices: Prices | None) -> str:
    return f"{_rates(*prices.per_million)} ({prices.source})" if prices else UNKNOWN


def _rates(fresh: float, read: float, written: float, output: float) -> str:
    return (
        f"${fresh:g} uncached input, ${read:g} cache read, ${written:g} cache write "
        f"and ${output:g} output per million tokens"
    )


def _caps(caps: Caps) -> str:
    limits = [
        ("${:g} an attempt", caps.attempt_usd),
        ("{:,} tokens an attempt", caps.attempt_tokens),
        ("${:g} a run", caps.run_usd),
    ]
    return ", ".join(form.format(value) for form, value in limits if value is not None) or "none"


def _moment(when: datetime) -> str:
    # A naive time is shown as written: converting it would bring in this machine's zone.
    return f"{when.astimezone(UTC):%Y-%m-%d %H:%M} UTC" if when.tzinfo else f"{when:%Y-%m-%d %H:%M}"


def _short(digest: str) -> str:
    return digest.removeprefix("sha256:")[:12]
