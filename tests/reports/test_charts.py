import re
from urllib.parse import unquote

import matplotlib
import pytest

from reports.render.charts import charts_for
from reports.render.markdown import render, write_report
from reports.stats.ledger import make_ledger
from tests.reports.runs import attempt, call, pair, saved


def figures(run):
    ledger = make_ledger(run)
    return [chart.draw(ledger, chart.title) for chart in charts_for(ledger)]


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.*")}


@pytest.mark.filterwarnings("error")
def test_a_report_links_its_charts_and_is_the_same_every_time(tmp_path):
    task = r"$\notacommand$ 表"
    run = saved(tmp_path / "run", pair(task, 2, 1), [call(task, "vanilla")], kind="scripted")
    write_report(run, tmp_path / "one" / "my (1).md")
    with matplotlib.rc_context({"lines.linewidth": 9, "axes.facecolor": "red"}):
        write_report(run, tmp_path / "two" / "my (1).md")

    written = files(tmp_path / "one")
    assert written == files(tmp_path / "two")
    text = written.pop("my (1).md").decode()
    assert text == render(run, "my (1)-charts")
    links = {unquote(link) for link in re.findall(r"^!\[.*\]\((\S+)\)$", text, re.MULTILINE)}
    assert links == set(written) == {"my (1)-charts/cost.png", "my (1)-charts/prompt-size.png"}


def test_a_chart_with_no_data_is_removed(tmp_path):
    charts = tmp_path / "B-charts"
    charts.mkdir()
    (charts / "cost.png").touch()
    (charts / "mine.png").touch()
    write_report(saved(tmp_path, pair("a", None, None)), tmp_path / "B.md")
    assert list(files(charts)) == ["mine.png"]


def test_what_is_drawn(tmp_path):
    attempts = [*pair("a", 2, 1), attempt("b", "vanilla", 4), attempt("b", "context", 5, "fail"), *pair("c", 1, None)]
    costs, prompts = figures(saved(tmp_path, attempts, [call("a", "vanilla"), call("a", "vanilla", 2, input_tokens=0)]))
    left, right = costs.axes
    assert [text.get_text() for text in left.get_yticklabels()] == ["a", "b", "c †"]
    assert list(left.containers[0].datavalues) == [2, 4, 1]
    assert list(right.containers[0].datavalues) == pytest.approx([-50, 25, float("nan")], nan_ok=True)
    assert list(right.lines[0].get_xdata()) == [25]
    assert list(prompts.axes[0].lines[0].get_ydata()) == [300, 250]


@pytest.mark.parametrize("kind", ["scripted", "manual", "live"])
def test_every_panel_of_a_simulated_run_is_labelled(tmp_path, kind):
    run = saved(tmp_path, pair("a", 2, 1), [call("a", "vanilla")], kind=kind)
    panels = [panel for figure in figures(run) for panel in figure.axes]
    assert [any("SIMULATED" in text.get_text() for text in panel.texts) for panel in panels] == [kind != "live"] * 3


def test_many_tasks_are_cut_to_the_costliest(tmp_path):
    (costs,) = figures(saved(tmp_path, [row for n in range(2000) for row in pair(f"t{n}", n, n)]))
    assert [text.get_text() for text in costs.axes[0].get_yticklabels()] == [f"t{n}" for n in range(1988, 2000)]
    assert costs.texts[0].get_text() == "Cost per task: the 12 costliest of 2,000 tasks"
