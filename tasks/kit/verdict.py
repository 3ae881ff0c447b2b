"""Declares checks and runs them."""

import functools
import importlib
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

MOST_DETAIL = 600

_checks: dict[str, tuple[str, Callable[[], None]]] = {}
reached = {"started": False, "parsed": False}


def check(function: Callable[[], None]) -> Callable[[], None]:
    """A main check, named after its function. It fails by raising."""
    _checks[function.__name__] = ("main", function)
    return function


def edge_check(function: Callable[[], None]) -> Callable[[], None]:
    """A check of a stated rule on data that the agent never saw an example of."""
    _checks[function.__name__] = ("edge", function)
    return function


def scenario[T](function: Callable[[], T]) -> Callable[[], T]:
    """Work that several checks look at. It runs once; if it fails, so does each check that asks for it."""

    @functools.cache
    def outcome() -> T | Exception:
        try:
            return function()
        except Exception as error:
            return error

    def result() -> T:
        if isinstance(value := outcome(), Exception):
            raise value
        return value

    return result


def describe(error: BaseException) -> str:
    """One line: a failed expectation's own words, or the exception and where in the task it arose."""
    if isinstance(error, AssertionError) and str(error):
        return str(error)
    task = Path(__file__).parents[1]
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename).parent == task]
    where = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {' '.join(str(error).split())}{where}"


def load_checks() -> dict[str, tuple[str, Callable[[], None]]]:
    importlib.import_module("checks")
    if not any(kind == "main" for kind, _ in _checks.values()):
        raise AssertionError("there is no check; put @check on a function")
    return _checks


def run_checks(only: Sequence[str]) -> dict[str, Any]:
    results = []
    for name, (kind, function) in load_checks().items():
        if only and name not in only:
            continue
        detail = ""
        try:
            function()
        # Output of the wrong shape trips a check in any number of ways. All of them are the solution's failure:
        # calling them faults of the judge would take the worst attempts out of the count.
        except Exception as error:
            detail = describe(error)[:MOST_DETAIL].encode(errors="replace").decode()
        results.append({"name": name, "kind": kind, "passed": not detail, "detail": detail})
    return {"checks": results, **reached}
