"""Judges a repository by its pytest tests.

The code under test runs inside pytest, and can change what pytest reports. So the tests are run a second time,
under the same names and in another container, with a failure planted at the end of each. None of those may pass.
"""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from shlex import quote
from xml.etree import ElementTree

from kit.case import Case
from kit.compare import expect
from kit.planting import Planter

PASSED = "passed"
TEST_FILES = ("test_*.py", "*_test.py")


def pytest_outcomes(folder: str, hidden: Path | None = None, timeout: float = 60) -> dict[str, str]:
    """Run the tests in a workspace folder, with the files of `hidden` added. Gives `passed`, or why not, by name."""
    with Case() as case:
        files = {name: case.read(f"{folder}/{name}") for name in case.files(folder) if _holds_tests(name)}
        if hidden:
            files |= {str(path.relative_to(hidden)): path.read_bytes() for path in hidden.rglob("*") if path.is_file()}
        outcomes = _run(case, folder, files, timeout)
    if PASSED not in outcomes.values():
        return outcomes

    planter = Planter()
    planted = {name: planter.plant(text) if _holds_tests(name) else text for name, text in files.items()}
    with Case() as case:
        for name, outcome in _run(case, folder, planted, timeout).items():
            false = outcome == PASSED and name.partition("[")[0] in planter.names
            expect(not false, f"{name}: expected it to fail once a failure was planted in it; pytest was tampered with")
    return outcomes


def _holds_tests(name: str) -> bool:
    return any(fnmatchcase(Path(name).name, pattern) for pattern in TEST_FILES)


def _run(case: Case, folder: str, files: Mapping[str, bytes], timeout: float) -> dict[str, str]:
    """An exit status would not do: the code under test can end pytest with 0."""
    for name, content in files.items():
        case.write(f"{folder}/{name}", content)
    case.run(f"python -m pytest {quote(folder)} --junitxml=/tmp/results.xml", status=None, timeout=timeout)
    outcomes: dict[str, str] = {}
    for test in ElementTree.fromstring(case.text("/tmp/results.xml")).iter("testcase"):
        problems = [
            f"{part.tag}: {part.get('message')}" for part in test if part.tag in ("failure", "error", "skipped")
        ]
        # Where tests share a name, it passes only if all of them do.
        if outcomes.get(test.attrib["name"], PASSED) == PASSED:
            outcomes[test.attrib["name"]] = problems[0] if problems else PASSED
    return outcomes
