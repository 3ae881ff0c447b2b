"""Runs the repository's tests, as the fixture has them, and the hidden ones."""

from pathlib import Path

from kit import check, equal, pytest_outcomes, scenario


@scenario
def results() -> dict[str, str]:
    return pytest_outcomes("tests", hidden=Path(__file__).with_name("hidden"))


def passed(*names: str) -> None:
    for name in names:
        equal(results().get(name, "not run"), "passed", name)


@check
def visible_tests() -> None:
    passed("test_pairs", "test_window_of_one")


@check
def hidden_tests() -> None:
    passed("test_whole_series", "test_bad_window[0]", "test_bad_window[4]", "test_missing_readings")
