import csv
import io
import re
from pathlib import Path

import pytest

from harness.commands import results
from reports.data.csv_table import export_csv, import_csv
from reports.data.folder import RunFolderError, write_info
from reports.data.tables import load_run, write_tables
from reports.render.json_report import as_json
from reports.render.markdown import render
from tests.reports.runs import attempt, saved

PUBLISHED = Path(__file__).parents[2] / "examples/prime-context-9.2.0.csv"
TEXT = PUBLISHED.read_text()
HEADER, FIRST, *_ = TEXT.splitlines()


def imported(folder, table, select="first"):
    info, attempts = import_csv(table, None)
    write_info(folder, info)
    write_tables(folder, attempts, [], [])
    return load_run(folder, select)


def test_the_published_figures_come_out(tmp_path):
    run = imported(tmp_path, PUBLISHED, "best")
    [best] = as_json(run)["comparisons"]
    savings = [round(100 * best[name]["saving"], 2) for name in ("agent_seconds", "cost_usd", "provider_tokens")]
    assert (best["pairs"], savings, best["cost_usd"]["wins"]) == (29, [19.65, 29.39, 39.51], 29)
    assert [round(100 * best["cost_usd"][end]) for end in ("low", "high")] == [22, 36]
    assert re.search(r"passed 30/30 against 29/30.*shows no difference", render(run))
    assert "pcbench neither ran nor metered" in render(run)[:100]
    [first] = as_json(load_run(tmp_path))["comparisons"]
    assert (first["pairs"], round(100 * first["cost_usd"]["saving"], 2), first["cost_usd"]["wins"]) == (29, 28.12, 27)
    assert list(run.attempts["outcome"][run.attempts["error"].notna()]) == ["error"]


GERMAN = TEXT.replace(",", ";").replace(".", ",")
SAVED_AS = {
    "semicolons and decimal commas": GERMAN,
    "thousands": re.sub(r";(\d{4,});", lambda found: f";{int(found[1]):,};".replace(",", "."), GERMAN),
    "quoted decimal commas": re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', TEXT),
    "dollars": re.sub(r",(\d\.\d{6}),", r",$\1,", TEXT),
    "tabs": TEXT.replace(",", "\t"),
    "byte-order mark and CRLF": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "letter case": TEXT.replace(HEADER, HEADER.replace("_", " ").title())
    .replace("true", "TRUE")
    .replace("van", "Van", 3),
    "empty rows": TEXT.replace("\n", "\n,,,,\n\n"),
    "a title": "Results, December\n\n" + TEXT,
    "sorted": "\n".join([HEADER, *sorted(TEXT.splitlines()[1:])]),
}


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_a_table_as_a_spreadsheet_saves_it_reads_the_same(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    (info, attempts), (clean_info, clean) = import_csv(tmp_path / "t.csv", None), import_csv(PUBLISHED, None)
    assert set(attempts) == set(clean)
    assert (info.tasks, info.arms) == (clean_info.tasks, clean_info.arms)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TEXT.replace("cost_usd", "cost"), "no column headed `cost_usd`"),
        (HEADER, "no attempts"),
        (TEXT.replace("0.191352", "-0.19"), "line 2: cost_usd is '-0.19', not a number"),
        (TEXT.replace("0.151272", '"0,151272"'), "line 3: cost_usd is '0,151272'.*like the others"),
        (TEXT.replace("0.151272", "0,151272"), "line 3: 14 cells under 13 headings"),
        (f"{HEADER}\n1,T,N,vanilla,1,5,5,true,88.628,1,6,9,", "line 2: agent_seconds is '88.628', which could be"),
        (f"{TEXT}{FIRST}", "a second time for task 1 under vanilla"),
        (f"{TEXT}Total,,,,,,,,1.5,2.5,3,4,", "line 66: arm is ''"),
        (TEXT.replace("true", "maybe", 1), "edge_passed is 'maybe'"),
        (TEXT.replace("36634,", "36634,N/A"), "may mean no error"),
        (TEXT.replace("vanilla", "vanilla.", 1), "is the second a slip"),
        (TEXT.replace("vanilla", "old"), "give --baseline one of old, context"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_doubtful_table_gets_a_message_that_names_the_cause(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(RunFolderError, match=message):
        import_csv(tmp_path / "t.csv", None)


def test_an_export_runs_no_formula_and_comes_back_still_labelled_as_scripted(tmp_path):
    rows = [
        attempt("=cmd|' /C calc'!A0", "vanilla", cost_basis="simulated"),
        attempt("'quoted", "context", None, "timeout", error='@SUM(A1),"x"\nmore', cost_basis="simulated"),
    ]
    run = saved(tmp_path / "run", rows, kind="scripted")
    text = export_csv(run)
    assert not [cell for row in csv.reader(io.StringIO(text)) for cell in row if cell.startswith(tuple("=+-@"))]
    (tmp_path / "t.csv").write_bytes(text.encode())
    again = imported(tmp_path / "again", tmp_path / "t.csv")
    kept = run.attempts.columns.drop(["progress", "wait_seconds"])
    assert again.attempts[kept].equals(run.attempts[kept])
    assert "no live model ran" in render(again)[:100]


def table_of(tmp_path, *rows, more=""):
    (tmp_path / "t.csv").write_text("\n".join([HEADER + more, *rows]), "utf-8")
    return tmp_path / "t.csv"


@pytest.mark.parametrize(
    ("checks", "outcome", "message"),
    [
        ("0,0,true", "", "main_total is '0', and no checks make no pass"),
        ("0,0,", "pass", "main_total is '0'"),
        ("3,5,true", "pass", "outcome is 'pass', but a check failed"),
        ("5,5,false", "pass", "outcome is 'pass', but a check failed"),
    ],
)
def test_a_pass_that_the_checks_do_not_support_is_refused(tmp_path, checks, outcome, message):
    with pytest.raises(RunFolderError, match=f"line 2: {message}"):
        import_csv(table_of(tmp_path, f"a,,,vanilla,1,{checks},9,1,6,9,,{outcome}", more=",outcome"), None)


def test_a_stated_pass_of_a_task_with_only_an_edge_check_stands(tmp_path):
    _, [row] = import_csv(table_of(tmp_path, "a,,,vanilla,1,0,0,true,9,1,6,9,,pass", more=",outcome"), None)
    assert row.outcome == "pass"


@pytest.mark.parametrize("number", ["10²", "½", "1½", "①", "10₂", "Ⅳ"])
def test_a_numeral_that_is_not_a_digit_is_refused(tmp_path, number):
    with pytest.raises(RunFolderError, match=f"cost_usd is '{number}', not a number"):
        import_csv(table_of(tmp_path, f"a,,,vanilla,1,5,5,true,9,{number},6,9,"), None)


def test_names_stay_apart_unless_they_look_the_same(tmp_path):
    names = ["10²", "102", "Maße", "Masse", "x™", "xTM", "café 1"]
    rows = [f"{name},,,vanilla,1,5,5,true,9,1,6,9," for name in names]
    typed = "cafe\u0301\xa01,,,ｃｏｎｔｅｘｔ,１,5,5,ＴＲＵＥ,9,１．５,6,12\u202f345,"
    info, attempts = import_csv(table_of(tmp_path, *rows, typed), None)
    assert {task.name for task in info.tasks} == set(names)
    assert [arm.name for arm in info.arms] == ["vanilla", "context"]
    assert (attempts[-1].outcome, attempts[-1].cost_usd, attempts[-1].provider_tokens) == ("pass", 1.5, 12345)


def test_import_names_the_lines_of_attempts_after_a_pass(tmp_path, capsys):
    attempts = [("a", 3, 0, 1), ("a", 1, 0, 1), ("a", 2, 5, 1), ("a", 4, 5, 1), ("a", 1, 5, 2), ("b", 2, 5, 1)]
    rows = [f"{task},,,vanilla,{n},{passed},5,true,9,1,6,9,,{repeat}" for task, n, passed, repeat in attempts]
    results.import_table(table_of(tmp_path, *rows, more=",repeat"), tmp_path / "run", None)
    assert re.search(r"t\.csv, lines 2, 5: .*already passed.*`repeat` column", capsys.readouterr().err)
    warnings = []
    import_csv(table_of(tmp_path, *rows[1:3], *rows[4:], more=",repeat"), None, warnings.append)
    assert not warnings


def test_a_printed_export_escapes_control_characters_and_a_file_keeps_them(tmp_path, capsys):
    error = "a\x1b]0;title\x07\x9b2J\u202e\rb\nc"
    saved(tmp_path / "run", [attempt("a", "vanilla", None, "error", error=error), attempt("a", "context")])
    results.export_csv(tmp_path / "run", None)
    printed = csv.DictReader(io.StringIO(capsys.readouterr().out))
    assert {row["error"] for row in printed} == {"", r"a\x1b]0;title\x07\x9b2J\u202e\rb" + "\nc"}
    results.export_csv(tmp_path / "run", tmp_path / "t.csv")
    assert error.encode() in (tmp_path / "t.csv").read_bytes()
