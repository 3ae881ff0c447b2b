import json

import pytest

from reports.render.json_report import as_json
from tests.reports.runs import attempt, pair, saved


def comparison(run):
    (only,) = json.loads(json.dumps(as_json(run), allow_nan=False))["comparisons"]
    return only


def measure(baseline, arm, saving, wins):
    return {"baseline": baseline, "arm": arm, "saving": saving, "low": None, "high": None, "wins": wins}


def test_totals_savings_and_wins(tmp_path):
    lean = attempt("b", "context", 1.5, agent_seconds=15, model_calls=1, provider_tokens=500)
    result = comparison(saved(tmp_path, [*pair("a", 1, 1.5), attempt("b", "vanilla", 3), lean]))
    assert (result["baseline"], result["arm"], result["pairs"]) == ("vanilla", "context", 2)
    assert result["cost_usd"] == measure(4, 3, 0.25, 1)
    assert result["agent_seconds"] == measure(20, 25, -0.25, 0)
    assert result["provider_tokens"] == measure(2000, 1500, 0.25, 1)
    assert result["model_calls"] == measure(4, 3, 0.25, 1)


def test_the_first_attempt_without_a_fault_counts_and_faults_and_tries_after_a_pass_are_set_apart(tmp_path):
    tries = [(0.5, "error"), (0.25, "interrupted"), (1, "pass"), (0.25, "pass")]
    attempts = [attempt("a", "context", *each, attempt=number) for number, each in enumerate(tries, 1)]
    result = comparison(saved(tmp_path, [attempt("a", "vanilla", 1.6), *attempts]))
    assert result["cost_usd"] == measure(1.6, 1, 0.375, 1)
    assert result["all_attempts"]["cost_usd"] == measure(1.6, 1, 0.375, 1)
    assert result["set_apart_usd"] == {"baseline": 0, "arm": 1}


@pytest.mark.parametrize("outcome", ["fail", "timeout", "limit"])
def test_a_cheap_failure_counts_and_wins_nothing(tmp_path, outcome):
    attempts = [attempt("a", "vanilla", 2), attempt("a", "context", 0.5, outcome), attempt("a", "context", attempt=2)]
    result = comparison(saved(tmp_path, attempts))
    assert result["passes"] == {"baseline": 1, "arm": 0, "only_baseline": 1, "only_arm": 0, "p": 1}
    assert (result["pairs"], result["cost_usd"]) == (0, measure(None, None, None, 0))
    assert result["all_attempts"]["cost_usd"] == measure(2, 1.5, 0.25, 0)


def test_a_pair_with_one_side_is_left_out(tmp_path):
    lone = [attempt("b", "vanilla", 9), attempt("b", "context", 1, "error"), attempt("c", "vanilla", 9)]
    result = comparison(saved(tmp_path, [*pair("a", 2, 1), *lone]))
    assert result["passes"] == {"baseline": 1, "arm": 1, "only_baseline": 0, "only_arm": 0, "p": 1}
    assert result["all_attempts"]["cost_usd"] == result["cost_usd"] == measure(2, 1, 0.5, 1)


def test_an_unknown_cost_leaves_its_pair_out_of_cost_alone(tmp_path):
    retried = [attempt("c", "vanilla", 2), attempt("c", "context", None, "error"), attempt("c", "context", attempt=2)]
    result = comparison(saved(tmp_path, [*pair("a", 2, 3), *pair("b", 9, None), *retried]))
    assert (result["pairs"], result["cost_usd"]) == (3, measure(4, 4, 0, 1))
    assert result["unknown_pairs"] == {"cost_usd": 1, "agent_seconds": 0, "provider_tokens": 0, "model_calls": 0}
    assert result["all_attempts"]["cost_usd"] == measure(4, 4, 0, 1)


def test_rounding_noise_is_a_tie_and_a_free_baseline_has_no_saving(tmp_path):
    assert comparison(saved(tmp_path, pair("a", 0.1 + 0.2, 0.3)))["cost_usd"] == measure(0.3, 0.3, 0, 0)
    assert comparison(saved(tmp_path, pair("a", 0, 1)))["cost_usd"] == measure(0, 1, None, 0)


def test_repeats_are_not_resampled(tmp_path):
    def cost(tasks, repeats):
        rows = [row for n in range(tasks) for r in range(repeats) for row in pair(f"t{n}", 8, n + 1, repeat=r + 1)]
        return comparison(saved(tmp_path, rows, repeats=repeats))["cost_usd"]

    once, twice = cost(10, 1), cost(10, 2)
    assert once["low"] < once["saving"] == 1 - 55 / 80 < once["high"]
    assert (twice["low"], twice["high"]) == (once["low"], once["high"])
    assert cost(9, 2)["low"] is None


def test_a_simulated_run_claims_no_saving_in_time(tmp_path):
    attempts = [attempt("a", "vanilla"), attempt("a", "context", agent_seconds=5)]
    assert comparison(saved(tmp_path, attempts, kind="scripted"))["agent_seconds"] == measure(10, 5, None, None)


def test_every_later_arm_is_compared_with_the_first(tmp_path):
    attempts = [attempt("a", "z", 4), attempt("a", "y", 1), attempt("a", "x", 5)]
    found = as_json(saved(tmp_path, attempts, arms=["z", "y", "x"]))["comparisons"]
    savings = [(each["baseline"], each["arm"], each["cost_usd"]["saving"]) for each in found]
    assert savings == [("z", "y", 0.75), ("z", "x", -0.25)]
    assert as_json(saved(tmp_path, attempts[:1], arms=["z"])) == {"comparisons": []}
