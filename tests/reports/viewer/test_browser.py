"""The viewer's jobs, in Chromium, on a phone and on a laptop."""

import re
import shutil
from pathlib import Path
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from harness.commands.results import import_table, view
from reports.data.schema import BUCKETS
from tests.reports.runs import attempt, call, pair, saved
from tests.reports.viewer.made_up import ARMS, HOSTILE, ODD_TASK, make_run

ROOT = Path(__file__).parents[3]

pytestmark = [
    pytest.mark.slow,
    pytest.mark.xdist_group("viewer"),
    pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed"),
]


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("viewer")
    make_run(folder / "five")
    calls = [call("a", "vanilla"), call("a", "vanilla", 2, error="cut off"), call("a", "vanilla", 3)]
    alone = [attempt("a", "vanilla", 1.5), attempt("a", "vanilla", 3, repeat=2)]
    saved(folder / "alone", alone, calls, arms=ARMS[:1], repeats=2)
    unknown = [call("a", "vanilla"), call("a", "context", cost_usd=None, **dict.fromkeys(BUCKETS))]
    saved(folder / "unknown", pair("a", 0.5, None), unknown)
    import_table(ROOT / "examples/prime-context-9.2.0.csv", folder / "imported", None)
    for run in [*folder.iterdir(), ROOT / "tests/harness/samples/format-1"]:
        view(run, folder / f"{run.name}.html", "first", launch=False)
    return folder


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="module", params=[390, 1280])
def tab(request, browser):
    page = browser.new_page(viewport={"width": request.param, "height": 800})
    page.set_default_timeout(10_000)
    yield page
    page.close()


@pytest.fixture
def visit(tab, pages):
    """Opens a page afresh. Whatever a test does, nothing may be fetched, go wrong or stick out sideways."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: faults.append(message.text),
        "request": lambda request: request.is_navigation_request() or faults.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def go(run="five", **place):
        tab.goto("about:blank")
        tab.goto(f"{(pages / f'{run}.html').as_uri()}#{urlencode(place)}")
        return tab

    yield go
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert (faults, tab.locator("img").count(), tab.title() == "ran") == ([], 0, False)
    assert tab.evaluate("document.documentElement.scrollWidth") <= tab.viewport_size["width"]


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(f"{selector} >> visible=true").all_inner_texts()]


def shown(page, selector):
    return page.locator(f"{selector} >> visible=true")


def test_it_opens_on_dollars_and_a_picture(visit):
    page = visit()
    assert texts(page, ".total strong") == ["$6.8000", "$5.9000"]
    assert texts(page, ".totals .gap") == ["$0.9000 less (13.2%) vanilla failed 1, context failed 2"]
    assert "baseline" in texts(page, ".total")[0]
    theirs, ours = shown(page, ".total i").all()
    expect(ours).to_be_in_viewport(ratio=1)
    assert ours.bounding_box()["width"] / theirs.bounding_box()["width"] == pytest.approx(5.9 / 6.8, abs=0.01)


def test_each_task_has_its_difference_in_dollars_marked_if_either_side_failed(visit):
    page = visit()
    assert texts(page, ".tasks tbody th") == ["gave-up", "fix-parser", ODD_TASK, "retried", "damaged"]
    assert texts(page, ".difference b") == ["$1.2000 less", *["$0.3500 less"] * 2, "$0.1500 more", "$0.8500 more"]
    assert texts(page, ".tasks .mark") == ["context failed", "context failed at first", "vanilla failed"]
    shown(page, "button:text('Difference')").click()
    assert texts(page, ".tasks tbody th")[0] == "damaged"


def test_the_two_breakdowns_are_apart_and_each_has_its_total(visit):
    assert texts(visit(), ".breakdown tbody tr:last-child") == [
        "Total $6.8000 $5.9000 $0.9000 less",
        "Total $6.8000 in 52 $5.9000 in 61 $0.9000 less",
    ]


def test_it_shows_what_the_gateway_saw(visit):
    page = visit(arm="small-model")
    assert "Calls to m-small $0.0000 in 0 $5.6000 in 52 $5.6000 more" in texts(page, ".breakdown tr")
    for summary in shown(page, ".fold summary").all():
        summary.click()
    folded = " ".join(texts(page, ".fold"))
    assert all(words in folded for words in ("Tool prime_context 0 1 in 1 attempt", "1 refused call", HOSTILE))


def test_the_reader_chooses_the_arm_beside_the_baseline(visit):
    page = visit()
    assert texts(page, "#arms a") == ARMS[1:]
    page.click(f"#arms >> text={ARMS[4]}")
    expect(shown(page, ".total.arm")).to_contain_text(ARMS[4])
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    shown(page, "text=fix-parser").click()
    expect(shown(page, ".heads h2")).to_have_text(["vanilla baseline", ARMS[4]])
    page.select_option("#arm", "small-model")
    expect(shown(page, ".heads .arm")).to_contain_text("Attempt 1 of 1 Model: m-small")
    assert texts(page, ".pair .gap strong") == ["$0.3000 less"]


def test_the_chart_leads_to_the_calls_that_made_the_difference(visit):
    page = visit(task="fix-parser")
    assert page.evaluate("scrollY") == 0
    assert shown(page, ".panel rect").count() == 12 + 13
    assert texts(page, ".culprits li") == [
        "$0.4000 less vanilla call 9 context call 10 Tokens: 64,000 fewer cache write.",
        "$0.0500 more context call 3 Only context made this recovery call.",
    ]
    for _ in range(2):
        shown(page, "a:text('context call 10')").click()
        expect(page.locator(".arm .chosen .call")).to_be_in_viewport()
    assert texts(page, ".chosen .command") == ["echo vanilla try 1 step 9", "echo context try 1 step 10"]
    shown(page, "text=Back to the chart").click()
    expect(shown(page, "svg")).to_be_in_viewport()
    shown(page, "svg a").nth(2).click()
    expect(page.locator(".chosen .command")).to_have_text(["echo context try 1 step 3"])


def test_a_patch_or_deliverables_stand_beside_the_checks(visit):
    page = visit(task="fix-parser")
    assert texts(page, ".work.arm .checks li") == ["pass starts", "pass quoted commas"]
    assert texts(page, ".work.arm summary") == ["src/parser.py +2 −1"]
    assert HOSTILE in texts(page, ".work.arm .added")[-1]
    visit(task="gave-up")
    assert texts(page, ".work.arm .checks li")[0] == f"fail quoted commas expected 3 fields, got 4 {HOSTILE}"
    assert texts(page, ".work.arm .file pre")[0].startswith(f"context try 1 {HOSTILE}")
    shown(page, ".work.arm summary:has-text('logo.png')").click()
    assert texts(page, ".work.arm .file p") == ["Binary, so it is not shown."]
    theirs, ours = (pane.bounding_box() for pane in shown(page, ".work").all())
    assert (theirs["y"] == ours["y"]) == (page.viewport_size["width"] == 1280)


def test_it_shows_how_the_first_requests_differ(visit):
    page = visit(arm="new-claude-md")
    shown(page, "a:text('how the first requests differ')").click()
    expect(shown(page, ".requests")).to_be_in_viewport()
    assert texts(page, ".part .added") == ["+Run only the tests you touch."]
    for arm, parts in [("context", ["Tool prime_context"]), ("small-model", ["Settings"]), (ARMS[4], [])]:
        page.select_option("#arm", arm)
        expect(shown(page, ".part b")).to_have_text(parts)
    expect(shown(page, ".requests")).to_contain_text("do not differ")


def test_every_attempt_is_named_and_can_be_opened(visit):
    page = visit(task="retried")
    assert "$0.5000 fail Attempt 2 of 3, which counts Model: m-1" in texts(page, ".heads .arm")[0]
    assert texts(page, ".culprits .mark") == ["context did not pass"]
    for number, outcome in [(1, "error"), (3, "pass")]:
        shown(page, f"text=Attempt {number}: {outcome}").click()
        expect(shown(page, ".key.arm")).to_have_text(f"context, attempt {number}")
        assert texts(page, ".transcript.arm h3") == [f"context attempt {number} · model m-1 · {outcome}"]
        assert texts(page, ".transcript.arm .command")[0] == f"echo context try {number} step 1"
        assert texts(page, ".work.arm .file pre")[0].startswith(f"context try {number}")
    page.reload()
    assert "Attempt 3 of 3, which does not count" in texts(page, ".heads .arm")[0]


def test_links_name_the_task(visit):
    page = visit()
    page.get_by_role("link", name=ODD_TASK).click()
    expect(shown(page, "h1")).to_have_text(ODD_TASK)
    assert page.url.endswith(urlencode({"task": ODD_TASK, "arm": "context"}))
    shown(page, "text=Next").click()
    expect(page).to_have_title(re.compile("^retried"))
    visit(task="gone", arm="gone")
    assert (texts(page, "#lost") != [], texts(page, ".total.arm b")) == (True, ["context"])


def test_a_damaged_transcript_costs_only_its_own_pane(visit):
    page = visit(task="damaged")
    [message] = texts(page, ".damaged")
    assert "damaged.context.1.1/transcript.jsonl:1: not a transcript entry" in message
    assert texts(page, ".transcript.baseline .said") == [f"Please do damaged. {HOSTILE}"]
    assert (shown(page, ".panel rect").count(), shown(page, ".work.arm .file").count()) == (4 + 13, 2)


def test_it_works_by_keyboard(visit):
    page = visit()

    def tab_to(text):
        for _ in range(40):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.textContent") == text:
                return page.keyboard.press("Enter")
        return pytest.fail(f"Tab never reaches {text}")

    tab_to("small-model")
    expect(page.locator("#arm")).to_have_value("small-model")
    tab_to("fix-parser")
    expect(shown(page, ".pair h1")).to_be_focused()
    tab_to("small-model call 9")
    expect(page.locator(".arm .chosen .call")).to_be_focused()
    page.go_back()
    page.go_back()
    expect(shown(page, "a:text('fix-parser')")).to_be_focused()


@pytest.mark.parametrize("scheme", ["dark", "light"])
def test_text_has_enough_contrast(visit, scheme):
    def luminance(colour):
        parts = [int(part) / 255 for part in re.findall(r"\d+", colour)]
        linear = [part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in parts]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    page = visit(task="gave-up")
    page.emulate_media(color_scheme=scheme)
    colours = shown(page, "body :is(p, a, b, span, pre, h1)").evaluate_all("""all => all.map(element => {
        let under = element;
        while (getComputedStyle(under).backgroundColor.startsWith("rgba")) under = under.parentElement;
        return [getComputedStyle(element).color, getComputedStyle(under).backgroundColor];
    })""")
    for ink, paper in {(luminance(ink), luminance(paper)) for ink, paper in colours}:
        assert (ink / paper if scheme == "dark" else paper / ink) >= 4.5


def test_a_scripted_run_of_the_release_never_looks_live(visit):
    page = visit("format-1")
    assert texts(page, ".totals p")[0].startswith("Simulated cost")
    shown(page, "text=echo, repeat 1").click()
    shown(page, "a:text('Transcripts')").click()
    expect(page.locator("nav >> text=no live model ran")).to_be_in_viewport()
    expect(shown(page, "svg")).to_contain_text("Simulated cost of each call")
    assert "Time" not in texts(page, ".heads")[0]
    assert "solve.sh" in texts(page, ".work.arm")[0]
    assert "does not have the first request" in texts(page, ".requests")[0]
    visit("format-1", task="echo", repeat=2)
    assert texts(page, ".heads .outcome") == ["not run"] * 2


def test_an_imported_run_and_a_run_of_one_arm(visit):
    page = visit("imported")
    assert ("(35.2%)" in texts(page, ".totals .gap")[0], len(texts(page, ".difference"))) == (True, 30)
    shown(page, ".tasks a").first.click()
    expect(shown(page, ".pair")).to_contain_text("no calls or transcripts")
    visit("alone")
    assert texts(page, ".total strong") == ["$4.0000"]
    shown(page, "text=a, repeat 2").click()
    expect(shown(page, ".heads strong")).to_have_text(["$3.0000"])
    shown(page, "text=Previous").click()
    expect(shown(page, ".panel rect")).to_have_count(2)
    assert texts(page, ".call .failure") == ["cut off"]


def test_an_unknown_cost_is_not_drawn_as_zero(visit):
    page = visit("unknown", task="a")
    assert (shown(page, ".panel rect").count(), texts(page, ".culprits li")) == (1, [])
    assert "unknown" in texts(page, ".culprits")[0]
    assert texts(page, ".pair .gap") == ["The difference in cost is unknown."]
