"""Runs the repository's tests, as the fixture has them, and the hidden ones."""

from pathlib import Path
from xml.etree import ElementTree

from kit import Case, check, equal, scenario


@scenario
def results() -> dict[str, str]:
    """Each test's outcome. An exit status would not do: the code under test can end pytest with 0."""
    with Case() as case:
        case.write("tests/test_hidden.py", Path(__file__).with_name("hidden").joinpath("test_hidden.py").read_text())
        case.run("python -m pytest tests --junitxml=/tmp/results.xml", status=None)
        tests = ElementTree.fromstring(case.text("/tmp/results.xml")).iter("testcase")
    return {test.attrib["name"]: test[0].get("message", test[0].tag) if len(test) else "passed" for test in tests}


def passed(*names: str) -> None:
    for name in names:
        equal(results().get(name, "not run"), "passed", name)


@check
def visible_tests() -> None:
    passed("test_pairs", "test_window_of_one")


@check
def hidden_tests() -> None:
    passed("test_whole_series", "test_bad_window[0]", "test_bad_window[4]", "test_missing_readings")
