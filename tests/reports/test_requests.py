"""What the report says of several models, refused calls, treatments and what was really sent."""

from dataclasses import replace

import pytest

from reports.data.schema import RATES, ArmInfo, ObservationRow
from reports.data.tables import load_run, write_tables
from reports.render.markdown import render
from reports.render.summary import closing_summary
from reports.stats.gate import Margins, compare_runs
from tests.reports.runs import attempt, call, info, pair, saved


def seen(arm, kind, *values, task="a"):
    return [ObservationRow(task=task, arm=arm, repeat=1, attempt=1, kind=kind, value=value) for value in values]


def observed(folder, observations, attempts=None, **changes):
    attempts = attempts or pair("a", 1, 2)
    saved(folder, attempts, **changes)
    write_tables(folder, attempts, [], [], observations)
    return load_run(folder)


def arms(vanilla, context):
    settings = {"vanilla": vanilla, "context": context}
    return [ArmInfo(name=name, description="", version="1", settings=each) for name, each in settings.items()]


def with_a_subagent(folder, rate):
    """Each call has 500 tokens, which cost $0.0072375 on the run's model."""
    own, cheap = 0.0072375, 500 * rate / 1e6
    other = call("a", "context", 2, model="tiny", cost_usd=cheap, **dict.fromkeys(RATES, rate))
    calls = [call("a", arm, number, cost_usd=own) for arm, number in (("vanilla", 1), ("vanilla", 2), ("context", 1))]
    return saved(folder, pair("a", 2 * own, own + cheap), [*calls, other])


def test_spend_is_broken_out_by_model_and_each_kind_of_token_has_its_models_rate(tmp_path):
    text = render(with_a_subagent(tmp_path, 2.0))
    assert "| Calls to tiny | $0.0000 in 0 | $0.0010 in 1 | $0.0010 more |" in text
    assert "| Output | $0.0120 | $0.0064 | $0.0056 less |" in text
    assert "| Total | $0.0145 | $0.0082 |" in text
    assert "| Prices of tiny under context | $2 uncached input," in text


@pytest.mark.parametrize("own_price_changed", [False, True])
def test_the_gate_reprices_each_model_at_the_base_runs_rate_for_it(tmp_path, own_price_changed):
    base, new = with_a_subagent(tmp_path / "base", 2.0), with_a_subagent(tmp_path / "new", 9.0)
    if own_price_changed:
        model = info().model.model_copy(update={"prices": info().model.prices.model_copy(update={"output": 1})})
        new = replace(new, info=new.info.model_copy(update={"model": model}))
    costs = compare_runs(base, new, "context", Margins()).tasks.loc["a", ["cost_base", "cost_new"]]
    assert list(costs) == pytest.approx([0.0082375] * 2)


def test_the_report_states_what_was_sent_and_not_what_was_set(tmp_path):
    sent = (
        seen("context", "model", "m-2")
        + seen("context", "effort", "low")
        + seen("context", "system_prompt", "Be terse.")
    )
    run = observed(tmp_path, sent)
    run = replace(run, info=run.info.model_copy(update={"arms": arms({}, {"host": {}, "system_prompt": "Never sent"})}))
    text = render(run)
    assert "| context | m-2 | low | nothing was expected | 9 characters: Be terse. |" in text
    assert "Its main requests went to m-2, not to m-1." in text
    assert ("medium" in text, "Never sent" in text) == (False, False)


def test_refused_calls_and_the_use_of_tools_and_skills_are_reported(tmp_path):
    rows = seen("context", "refusal", "no price", "no price") + seen("context", "skill", "tidy")
    rows += seen("context", "offered_tool", "bash", "mcp__docs__find") + seen("context", "tool", "bash", "bash")
    rows += seen("vanilla", "offered_tool", "bash") + seen("vanilla", "model", "m-1") + seen("context", "model", "m-1")
    run = observed(tmp_path, rows)
    text = render(run).replace("\\", "")
    assert "The gateway refused 2 calls under context." in closing_summary(run)
    assert "| a | context | 1 | 2 refused calls | no price |" in text
    assert (
        "| Tool bash | 0 | 2 in 1 attempt |\n| Tool mcp__docs__find | not offered | 0 |\n| Skill tidy | 0 | 1 in"
        in text
    )


@pytest.mark.parametrize("ran_again", [False, True])
def test_there_is_no_verdict_while_a_treatment_is_missing(tmp_path, ran_again):
    attempts = [*pair("b", 2, 1), attempt("a", "vanilla"), attempt("a", "context", outcome="interrupted")]
    attempts += [attempt("a", "context", attempt=2)] if ran_again else []
    run = observed(tmp_path, seen("context", "untreated", "the MCP server docs offered no tool"), attempts)
    for text in render(run).replace("**", ""), closing_summary(run).replace("\n", " "):
        assert ("No verdict on context. The run stopped, as the MCP server docs" in text) != ran_again
    assert any("MCP server" in doubt for doubt in compare_runs(run, run, "vanilla", Margins()).doubts) != ran_again


@pytest.mark.parametrize(
    ("settings", "digest", "noticed"),
    [({"files": 1}, "x", True), ({"files": 1}, "y", False), ({}, "x", False), ({"keep_results": 3}, "x", False)],
)
def test_arms_that_should_differ_but_send_the_same_are_noticed(tmp_path, settings, digest, noticed):
    run = observed(tmp_path, seen("vanilla", "first_request", "x") + seen("context", "first_request", digest))
    run = replace(run, info=run.info.model_copy(update={"arms": arms({}, settings)}))
    assert ("vanilla and context sent the same first request" in closing_summary(run)) == noticed


@pytest.mark.parametrize("key", ["files", "env", "mcp", "args", "version"])
def test_a_script_gives_no_verdict_on_a_variant(tmp_path, key):
    run = saved(tmp_path, [row for task in "abcdefghijkl" for row in pair(task, 2, 1)])
    scripted = run.info.model.model_copy(update={"kind": "scripted"})
    run = replace(run, info=run.info.model_copy(update={"model": scripted, "arms": arms({}, {key: "changed"})}))
    assert f"It changes the agent's {key}, which only a live run can measure." in render(run)
