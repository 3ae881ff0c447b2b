"""Reads JUnit XML into an outcome for each test."""

from collections.abc import Iterable, Iterator, Mapping
from xml.etree import ElementTree

PASSED = "passed"
Outcomes = dict[str, str]
"""`PASSED`, or why not, by a test's name."""


def read_junit(reports: Iterable[bytes], python_files: Iterable[str] | None = None) -> Outcomes:
    """With the repository's `python_files`, tests are named as pytest names them."""
    modules = {path.removesuffix(".py").replace("/", "."): path for path in python_files or ()}
    outcomes: Outcomes = {}
    for report in reports:
        try:
            cases = list(_cases(ElementTree.fromstring(report), ()))
        except (ElementTree.ParseError, LookupError, ValueError, RecursionError):
            continue
        for suites, case in cases:
            group, own = case.get("classname", ""), case.get("name", "")
            parts = (*suites, group, own) if python_files is None else (*_pytest_parts(group, modules), own)
            name = "::".join(dict.fromkeys(filter(None, parts)))
            # Where tests share a name, it passes only if all of them do.
            if outcomes.get(name, PASSED) == PASSED:
                outcomes[name] = _outcome(case)
    return outcomes


def _cases(node: ElementTree.Element, suites: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], ElementTree.Element]]:
    if node.tag == "testcase":
        yield suites, node
    inner = (*suites, node.get("name", "")) if node.tag == "testsuite" else suites
    for child in node:
        yield from _cases(child, inner)


def _outcome(case: ElementTree.Element) -> str:
    for part in case:
        if part.tag in ("failure", "error", "skipped"):
            return " ".join(f"{part.tag}: {part.get('message') or ''} {(part.text or '')[-200:]}".split())[:400]
    return PASSED


def _pytest_parts(dotted: str, modules: Mapping[str, str]) -> list[str]:
    """`tests.test_a.TestB` is the file `tests/test_a.py` and its class."""
    words = dotted.split(".")
    for length in range(len(words), 0, -1):
        if path := modules.get(".".join(words[:length])):
            return [path, *words[length:]]
    return [dotted]
