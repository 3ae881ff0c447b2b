import pytest

from reports.data.evidence import Evidence
from reports.render.viewer import attempts
from reports.render.viewer.page import render_html
from reports.render.viewer.requests import MOST_LINES, compare_requests
from tests.reports.runs import attempt, call, check, pair, saved


def test_a_change_is_found_however_deep_in_a_long_prompt():
    lines = [f"rule {number}" for number in range(10 * MOST_LINES)]
    changed = [*lines[:5000], "-- be brief", *lines[5001:]]
    [part] = compare_requests({"System": "\n".join(lines)}, {"System": "\n".join(changed)}).changed
    assert part.diff.split("\n") == [
        " rule 4998",
        " rule 4999",
        "-rule 5000",
        "+-- be brief",
        " rule 5001",
        " rule 5002",
    ]
    assert (part.summary, part.whole) == ("changed, 2 characters more", True)
    [part] = compare_requests({"System": "\n".join(lines)}, {}).changed
    assert (part.summary.split(",")[0], part.diff.count("-rule"), part.whole) == ("removed", MOST_LINES, False)


def test_past_the_limit_no_folder_is_read_but_failures_are_shown(tmp_path, monkeypatch):
    monkeypatch.setattr(attempts, "MOST_ATTEMPTS", 2)
    run = saved(tmp_path, pair("a", 1, 2) + pair("b", 1, 2, outcome="fail"), checks=[check("b", "context", "sums")])
    read = []
    page = "".join(render_html(run, lambda key, calls: read.append(key.task) or Evidence()))
    assert (read, page.count("The page has room for"), "<span>sums</span>" in page) == (["a", "a"], 1, True)


@pytest.mark.parametrize("cost", [None, 0])
def test_an_unknown_or_zero_cost_makes_no_false_figure(tmp_path, cost):
    usage = dict.fromkeys(["input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens"], cost)
    rows = [attempt("a", "vanilla", cost, **usage), attempt("a", "context", 1), attempt("b", "vanilla", 1, "error")]
    run = saved(tmp_path, rows, [call("a", "vanilla", cost_usd=cost, **usage)])
    page = "".join(render_html(run, lambda key, calls: Evidence()))
    body = page[page.index("<main>") : page.index("</main>")]
    assert not any(word in body for word in ("nan", "None", "inf%", "&lt;NA"))
    assert ("$1.0000 more" in body, "no pair" in body) == (cost == 0, True)


def test_a_run_with_no_attempt_yet_has_a_page(tmp_path):
    assert "not run" in "".join(render_html(saved(tmp_path, [], tasks=["a"]), lambda key, calls: Evidence()))
