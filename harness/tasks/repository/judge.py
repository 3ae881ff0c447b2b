"""Judges a patch by the commit's tests."""

from collections.abc import Sequence
from pathlib import Path

from harness.tasks.judgement import CheckResult, Judgement
from harness.tasks.repository.folder import Expected
from harness.tasks.repository.junit import PASSED
from harness.tasks.repository.staging import Staging
from harness.tasks.repository.testing import TestRun, run_tests


async def run_planted(staging: Staging, patch: Path, seconds: float, names: Sequence[str]) -> TestRun:
    """The code under test runs inside pytest, and can change what pytest reports. So tests are also run with a
    failure planted in each, as the kit's `pytest_outcomes` does."""
    functions = sorted({name.partition("[")[0] for name in names})
    return await run_tests(staging, patch, seconds, functions, planted=True)


async def judge(staging: Staging, expected: Expected, patch: Path | None, patience: int = 1) -> Judgement:
    seconds = staging.settings.tests.time_limit_seconds * patience
    run = await run_tests(staging, patch, seconds)
    mended, kept = _faults(run, expected.failing), _faults(run, expected.passing)
    if kept and not mended:
        # Among hundreds of older tests, one may be flaky too rarely for mining to have seen it.
        again = await run_tests(staging, patch, seconds)
        kept = _faults(again, list(kept))
    if patch and expected.planted and not mended and not kept:
        planted = await run_planted(staging, patch, seconds, expected.planted)
        for name in planted.passed.intersection(expected.planted):
            mended[name] = "it passes even with a failure planted in it, so pytest was tampered with"
    checks = [_check("failing_tests", mended, expected.failing), _check("passing_tests", kept, expected.passing)]
    return Judgement(checks=checks, started=bool(run.outcomes), parsed=bool(run.passed))


def _faults(run: TestRun, names: Sequence[str]) -> dict[str, str]:
    outcomes = {name: run.outcomes.get(name, run.trouble or "it was not run") for name in names}
    return {name: outcome for name, outcome in outcomes.items() if outcome != PASSED}


def _check(name: str, faults: dict[str, str], names: Sequence[str]) -> CheckResult:
    detail = f"{len(faults)} of {len(names)} fail; {min(faults)}: {faults[min(faults)]}" if faults else ""
    return CheckResult(name=name, kind="main", passed=not faults, detail=detail)
