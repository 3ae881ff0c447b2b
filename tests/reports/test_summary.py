from reports.render.summary import closing_summary
from tests.reports.runs import attempt, call, pair, saved


def test_a_scripted_run(tmp_path):
    calls = [call("a", "vanilla"), call("a", "context", purpose="recovery")]
    assert closing_summary(saved(tmp_path, pair("a", 10, 10.31), calls, kind="scripted")).splitlines() == [
        "Scripted run: no live model ran; tokens and costs are simulated.",
        "It measures only what an arm does to the prompt, not behaviour, memory, pass rate or speed.",
        "",
        "Arm      Passed      Cost  Tokens  Calls  Recovery",
        "vanilla  1 of 1  $10.0000   1,000      2         0",
        "context  1 of 1  $10.3100   1,000      2         1",
        "",
        "No verdict on context.",
        "Over all attempts its simulated cost is 3.1% more, and it passed 1 of 1 against 1. "
        "There is no interval: fewer than 10 tasks.",
    ]


def test_an_incomplete_live_run_with_unknown_cost(tmp_path):
    text = closing_summary(saved(tmp_path, [*pair("a", 1, None), attempt("b", "vanilla")]))
    assert "This run is incomplete. No result yet for 1 of 4 planned attempts." in text
    assert "not a comparison" in text
    assert "Its cost is unknown" in text
    assert "20.0 s" in text
    assert "$0.0000" not in text


def test_no_control_character_reaches_the_terminal(tmp_path):
    name = "x\x1b[2J\r\x9b\u202e\x00y"
    run = saved(tmp_path, [attempt("a", "vanilla"), attempt("a", name)], arms=["vanilla", name], stopped=name)
    assert closing_summary(run).replace("\n", "").isprintable()
