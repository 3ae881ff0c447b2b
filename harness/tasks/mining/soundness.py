"""Finds the tests that a commit turns from failing to passing, and those that it leaves passing."""

import math
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from harness.tasks.mining.options import Dropped
from harness.tasks.repository.folder import Expected
from harness.tasks.repository.judge import run_planted
from harness.tasks.repository.junit import PASSED
from harness.tasks.repository.staging import Staging
from harness.tasks.repository.testing import TestRun, run_tests

RUNS = 3
MOST_PLANTED = 20


@dataclass(frozen=True)
class Sound:
    expected: Expected
    time_limit_seconds: int
    """For the tests, with room for a slower or busier machine."""


async def prove(
    staging: Staging, changed_tests: Collection[str], counts: Callable[[str], bool], flaky: set[str]
) -> Sound:
    """`counts` tells whether a test is one that the judge restores. `flaky` is shared by all commits, and grows."""
    tests, reference = staging.settings.tests, staging.checkout.reference
    started = time.monotonic()
    after = [await run_tests(staging, reference, tests.time_limit_seconds)]
    seconds = 60 * max(2, math.ceil((time.monotonic() - started) / 6))
    if not after[0].outcomes:
        raise Dropped(f"at the commit, {after[0].trouble}")
    before = [await run_tests(staging, None, seconds)]
    if before[0].timed_out:
        raise Dropped(f"at the parent, {before[0].trouble}")
    failing = set(filter(counts, after[0].passed - before[0].passed))
    if not failing:
        raise Dropped(_why_nothing_changes(after[0], changed_tests))
    broken = {name for name in before[0].passed if _fails(after[0], name)}

    # At the parent, only these need confirming: a test that is kept as passing has to be steady at the commit.
    files = [] if tests.command else sorted({name.partition("::")[0] for name in failing | broken})
    for _ in range(RUNS - 1):
        after.append(await run_tests(staging, reference, seconds))
        before.append(await run_tests(staging, None, seconds, files))
    unsteady = _unsteady(after) | (_unsteady(before) & (failing | broken))
    # A run that crashed as a whole says nothing of any one test.
    if all(run.outcomes for run in after):
        flaky |= unsteady
    left_out = unsteady | flaky
    if broken := broken - left_out:
        raise Dropped(f"it breaks {min(broken)}, which passes at the parent")
    if not failing - left_out:
        raise Dropped(f"the tests that it mends are flaky, such as {min(failing)}")
    mended = sorted(failing - left_out)
    passing = sorted(filter(counts, (after[0].passed & before[0].passed) - left_out))
    planted = [] if tests.command else await _plantable(staging, mended[:MOST_PLANTED], seconds)
    return Sound(Expected(failing=mended, passing=passing, planted=planted), seconds)


def _fails(run: TestRun, name: str) -> bool:
    return not run.outcomes.get(name, PASSED).startswith((PASSED, "skipped"))


def _unsteady(runs: Sequence[TestRun]) -> set[str]:
    passed = [run.passed for run in runs]
    return set.union(*passed) - set.intersection(*passed)


def _why_nothing_changes(run: TestRun, changed_tests: Collection[str]) -> str:
    failures = [name for name in run.outcomes if _fails(run, name)]
    # pytest names a file that it cannot import as a module.
    own = [name for name in failures for path in changed_tests if name.startswith((path, path[:-3].replace("/", ".")))]
    if shown := own or ([] if run.passed else failures):
        return f"its tests fail at the commit too; {shown[0]}: {run.outcomes[shown[0]]}"
    return "no test fails at the parent and passes at the commit"


async def _plantable(staging: Staging, names: Sequence[str], seconds: int) -> list[str]:
    """A failure cannot be planted in every test: some are generated, and some catch what they raise."""
    run = await run_planted(staging, staging.checkout.reference, seconds, names)
    return [name for name in names if _fails(run, name)]
