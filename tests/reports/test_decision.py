"""No fault, gap or unknown cost may give a win or a pass that the data does not support."""

import json
import random

import pytest

from reports.render.gate_report import gate_json, gate_markdown
from reports.render.json_report import as_json
from reports.render.markdown import render
from reports.render.summary import closing_summary
from reports.stats.gate import Margins, compare_runs
from tests.reports import fault_simulation
from tests.reports.runs import attempt, call, saved

OUTAGE, RATE_LIMIT = "the provider failed: HTTP 529: Overloaded", "the provider failed: HTTP 429: Slow down"
DROPPED = "HTTP 502: the reply broke off"


def result(cost, outcome="pass", **changes):
    return {"cost": cost, "outcome": outcome, **changes}


def error(cost, why=RATE_LIMIT):
    return result(cost, "error", error=why)


def interrupted(known):
    return result(None, "interrupted", known_cost_usd=known, error="the harness stopped")


def usual(ratio=1.0):
    return lambda n, cost: [result(cost * ratio)]


def first(tasks, then, rest):
    return lambda n, cost: then(cost) if n < tasks else rest(n, cost)


def rows(arm, tries, seed):
    """`tries(n, cost)` gives the attempts at task n, which usually costs about `cost`."""
    sizes, noise = random.Random(1), random.Random(seed)
    return [
        attempt(f"t{n}", arm, **each, attempt=number)
        for n in range(30)
        for number, each in enumerate(tries(n, sizes.lognormvariate(-1, 0.4) * noise.lognormvariate(0, 0.05)), 1)
    ]


TASKS = [f"t{n}" for n in range(30)]
CASES = {
    "nothing goes wrong": (usual(), usual(0.7), "win", "ok"),
    "the dear tasks end in error": (
        usual(),
        first(2, lambda c: [error(4.5)] * 3, usual(0.9)),
        "no verdict",
        "inconclusive",
    ),
    "the dear tasks meet an outage": (
        usual(),
        first(2, lambda c: [error(9, OUTAGE)], usual(0.9)),
        "no verdict",
        "inconclusive",
    ),
    "dear tries err until a cheap one passes": (
        usual(),
        first(3, lambda c: [error(4.5), result(c)], usual(0.9)),
        "no verdict",
        "inconclusive",
    ),
    "errors on the new side eat the saving": (
        usual(),
        lambda n, c: [error(0.7 * c), result(0.7 * c)],
        "no verdict",
        "inconclusive",
    ),
    "errors fall on both sides": (
        lambda n, c: [error(c / 2), result(c)],
        lambda n, c: [error(c / 2), result(0.7 * c)],
        "win",
        "ok",
    ),
    "an outage on the base side does not excuse errors": (
        lambda n, c: [error(c, OUTAGE), result(c)],
        lambda n, c: [error(0.7 * c), result(0.7 * c)],
        "no verdict",
        "inconclusive",
    ),
    "the base meets an outage": (
        first(15, lambda c: [error(c, OUTAGE), result(c)], usual()),
        usual(1.05),
        "loss",
        "ok",
    ),
    "the base meets rate limits": (lambda n, c: [error(c), result(c)], usual(1.5), "loss", "regression"),
    "the base has no result where it was dear": (
        first(3, lambda c: [error(5)], usual()),
        usual(1.05),
        "loss",
        "ok",
    ),
    "the new side meets an outage": (
        usual(),
        lambda n, c: [error(c / 2, OUTAGE), error(c / 2, OUTAGE), result(0.7 * c)],
        "win",
        "ok",
    ),
    "the disk fills": (
        usual(),
        lambda n, c: [error(c / 2, "[Errno 28] No space left on device"), result(0.7 * c)],
        "win",
        "ok",
    ),
    "Ctrl-C": (
        first(6, lambda c: [interrupted(c / 2), result(c)], usual()),
        first(6, lambda c: [interrupted(c / 2), result(0.7 * c)], usual(0.7)),
        "win",
        "ok",
    ),
    "known lower bounds show a rise": (
        usual(),
        first(2, lambda c: [result(None, known_cost_usd=6)], usual()),
        "no verdict",
        "regression",
    ),
    "known lower bounds erase a saving": (
        usual(),
        first(2, lambda c: [result(None, known_cost_usd=6)], usual(0.7)),
        "no verdict",
        "inconclusive",
    ),
    "both costs of the dear pairs are unknown": (
        first(2, lambda c: [result(None, known_cost_usd=c)], usual()),
        first(2, lambda c: [result(None, known_cost_usd=6)], usual(0.7)),
        "no verdict",
        "inconclusive",
    ),
    "the base cost of the dear pairs is unknown": (
        first(2, lambda c: [result(None)], usual()),
        first(2, lambda c: [result(9)], usual(0.7)),
        "no verdict",
        "inconclusive",
    ),
    "a few costs are unknown": (
        first(2, lambda c: [result(None)], usual()),
        first(4, lambda c: [result(None)], usual(0.7)),
        "win",
        "ok",
    ),
    "many costs are unknown on the new side": (
        usual(),
        first(4, lambda c: [result(None)], usual(0.5)),
        "no verdict",
        "inconclusive",
    ),
    "two pairs never ran": (first(2, lambda c: [], usual()), first(2, lambda c: [], usual(0.7)), "win", "ok"),
    "four pairs never ran": (
        first(4, lambda c: [], usual()),
        first(4, lambda c: [], usual(0.7)),
        "no verdict",
        "inconclusive",
    ),
    "free errors may hide failures": (
        usual(),
        first(3, lambda c: [error(0)], usual(0.5)),
        "no verdict",
        "inconclusive",
    ),
    "nobody passes": (
        lambda n, c: [result(c, "fail")],
        lambda n, c: [result(c / 9, "fail")],
        "no verdict",
        "inconclusive",
    ),
    "it keeps one of the base's two passes": (
        lambda n, c: [result(c, "pass" if n < 2 else "fail")],
        lambda n, c: [result(c / 9, "pass" if n < 1 else "fail")],
        "no verdict",
        "inconclusive",
    ),
    "only the new side passes": (lambda n, c: [result(c, "fail")], usual(0.7), "win", "ok"),
    "streams that keep breaking are no outage": (
        usual(),
        lambda n, c: [error(0.7 * c, DROPPED), result(0.7 * c)],
        "no verdict",
        "inconclusive",
    ),
    "a number in a rate limit is no status": (
        usual(),
        lambda n, c: [error(0.7 * c, "HTTP 429: Requested 529."), result(0.7 * c)],
        "no verdict",
        "inconclusive",
    ),
    "errors of unknown cost are not free": (
        usual(),
        lambda n, c: [error(None), result(0.8 * c)],
        "no verdict",
        "inconclusive",
    ),
    "the new side was run again after passing": (usual(), lambda n, c: [result(0.7 * c), result(1.2 * c)], "win", "ok"),
    "only the base's retries pass": (
        first(12, lambda c: [result(c, "fail"), result(c)], usual()),
        first(12, lambda c: [result(0.7 * c, "fail")] * 2, usual(0.7)),
        "no verdict",
        "inconclusive",
    ),
    "one task runs away": (usual(), first(1, lambda c: [result(600)], usual()), "loss", "regression"),
    "the base was run again after passing": (lambda n, c: [result(c), result(c)], usual(1.05), "loss", "ok"),
}


@pytest.mark.parametrize("name", CASES)
def test_the_verdict_and_the_gate_follow_one_rule(tmp_path, name):
    base, new, finding, answer = CASES[name]
    run = saved(tmp_path / "run", rows("vanilla", base, 2) + rows("context", new, 3), tasks=TASKS)
    assert as_json(run)["comparisons"][0]["verdict"] == finding
    gate = compare_runs(saved(tmp_path / "base", rows("context", base, 2), tasks=TASKS), run, "context", Margins())
    assert json.loads(json.dumps(gate_json(gate), allow_nan=False))["result"] == answer


@pytest.mark.parametrize("lost", [[], [error(0, OUTAGE)], [interrupted(0)]])
def test_a_retry_that_is_still_owed_is_a_gap(tmp_path, lost):
    retried = first(12, lambda c: [result(c, "fail"), result(c, "fail")], usual())
    cut_short = first(12, lambda c: [result(c, "fail"), *lost], usual())
    for number, (base, new) in enumerate([(retried, cut_short), (cut_short, retried)]):
        run = saved(tmp_path / str(number), rows("vanilla", base, 2) + rows("context", new, 3), retry_failed=1)
        assert (run.complete, "This run is incomplete" in closing_summary(run)) == (False, True)
        assert as_json(run)["comparisons"][0]["verdict"] in ("no verdict", "no difference shown")


@pytest.mark.parametrize(("cost", "finding"), [(3.5, "no verdict"), (49, "loss")])
def test_a_single_task_must_be_far_dearer_to_lose(tmp_path, cost, finding):
    run = saved(tmp_path, [attempt("a", "vanilla"), attempt("a", "context", cost)])
    assert as_json(run)["comparisons"][0]["verdict"] == finding


def test_a_table_that_lacks_tasks_does_not_pass_the_gate(tmp_path):
    base = saved(tmp_path / "base", rows("context", usual(), 2), source="base.csv")
    new = saved(tmp_path / "new", rows("context", usual(), 3)[:20], source="new.csv")
    assert compare_runs(base, new, "context", Margins()).answer == "inconclusive"


def test_one_fault_does_not_void_a_saving_that_is_the_same_on_every_task(tmp_path):
    exact = [attempt(task, arm, cost, attempt=2) for task in TASKS for arm, cost in (("vanilla", 1), ("context", 0.7))]
    run = saved(tmp_path, [attempt("t0", "context", 0.6, "error", error=RATE_LIMIT), *exact])
    assert as_json(run)["comparisons"][0]["verdict"] == "win"


def test_a_scripted_gate_does_not_pass_when_nothing_passes(tmp_path):
    run = saved(tmp_path, rows("context", lambda n, c: [result(c, "fail")], 2), kind="scripted")
    gate = compare_runs(run, run, "context", Margins())
    assert (gate.answer, "It passes no task" in gate_markdown(gate)) == ("inconclusive", True)


def test_time_lost_to_faults_does_not_excuse_a_slower_release(tmp_path):
    base = saved(tmp_path / "base", rows("context", lambda n, c: [error(c, OUTAGE), result(c)], 2))
    new = saved(tmp_path / "new", rows("context", lambda n, c: [result(c, agent_seconds=19)], 3))
    assert compare_runs(base, new, "context", Margins(time=0.2)).answer == "regression"


def with_drops(tmp_path, drops, ratio):
    """Each attempt has one answered call, after as many dropped ones as `drops` gives for its arm."""
    attempts, calls = [], []
    for row in rows("vanilla", usual(), 2) + rows("context", usual(ratio), 3):
        lost = drops[row.arm]
        unknown = dict.fromkeys(
            ["input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens", "cost_usd"]
        )
        calls += [call(row.task, row.arm, n + 1, error=DROPPED, **unknown) for n in range(lost)]
        calls.append(call(row.task, row.arm, lost + 1, cost_usd=row.cost_usd))
        attempts.append(row.model_copy(update=unknown | {"provider_tokens": None} if lost else {}))
    return saved(tmp_path, attempts, calls)


@pytest.mark.parametrize(
    ("drops", "ratio", "finding"),
    [((1, 1), 0.7, "win"), ((0, 1), 0.7, "no verdict"), ((1, 0), 1.0, "no difference shown"), ((1, 1), 2, "loss")],
)
def test_dropped_streams_leave_the_answered_calls_known(tmp_path, drops, ratio, finding):
    (found,) = as_json(with_drops(tmp_path, dict(zip(("vanilla", "context"), drops, strict=True)), ratio))[
        "comparisons"
    ]
    assert (found["verdict"], found["all_attempts"]["unknown_pairs"]["cost_usd"]) == (finding, 0)
    assert found["all_attempts"]["cost_usd"]["saving"] == pytest.approx(1 - ratio, abs=0.03)


def test_the_gate_sees_a_doubled_bill_through_dropped_streams_and_new_prices(tmp_path):
    base, new = (with_drops(tmp_path / str(ratio), {"vanilla": 1, "context": 1}, ratio) for ratio in (1, 2))
    assert compare_runs(base, new, "context", Margins()).answer == "regression"
    model = new.info.model
    dearer = model.model_copy(update={"prices": model.prices.model_copy(update={"output": 300.0})})
    repriced = type(new)(new.info.model_copy(update={"model": dearer}), new.attempts, new.calls, new.checks)
    assert compare_runs(base, repriced, "context", Margins()).answer == "ok"


def test_spend_on_faults_is_shown_apart(tmp_path):
    tries = [
        attempt("a", "vanilla", 3, "error", error=OUTAGE),
        attempt("a", "vanilla", 2, attempt=2),
        attempt("a", "context"),
    ]
    run = saved(tmp_path, tries)
    (found,) = as_json(run)["comparisons"]
    assert (found["all_attempts"]["cost_usd"]["baseline"], found["set_apart_usd"]) == (2, {"baseline": 3, "arm": 0})
    assert "| vanilla | 1 | $3.0000 |" in render(run).partition("### Set apart")[2]
    assert "$3.0000 under vanilla" in closing_summary(run)


def test_the_report_gives_the_least_favourable_figure(tmp_path):
    base, new, *_ = CASES["the dear tasks end in error"]
    run = saved(tmp_path / "run", rows("vanilla", base, 2) + rows("context", new, 3))
    assert "On the least favourable reading of faults and gaps, it is 19" in closing_summary(run)
    gate = compare_runs(saved(tmp_path / "base", rows("context", base, 2)), run, "context", Margins())
    assert gate_json(gate)["measures"]["cost"]["least_favourable"]["worse"] > 1.9
    assert "least favourable reading" in gate_markdown(gate)


@pytest.mark.slow
def test_faults_neither_make_a_winner_nor_hide_one():
    assert fault_simulation.wins(100, 1.0, fault_simulation.ONE_SIDED) <= 0.05
    clean = fault_simulation.wins(60, 0.7, [fault_simulation.Faults()])
    assert fault_simulation.wins(60, 0.7, [fault_simulation.BOTH_SIDES]) >= 0.8 * clean > 0.4
