import pytest

from harness.attempt.outcome import decide
from harness.stops import Stop
from harness.tasks.judgement import CheckResult, Judgement

PASSED = Judgement(checks=[CheckResult(name="a", kind="main", passed=True, detail="")], started=True, parsed=True)


@pytest.mark.parametrize(
    ("causes", "outcome", "reason"),
    [
        ("", "pass", None),
        ("stall", "pass", None),
        ("time", "timeout", "time"),
        ("time stall", "error", "stall"),
        ("time container harness", "error", "container"),
        ("time harness", "timeout", "time"),
        ("arm container", "fail", "arm"),
        ("cap stall", "limit", "cap"),
        ("arm interruption", "interrupted", "interruption"),
        ("budget", "interrupted", "budget"),
    ],
)
def test_what_stopped_an_attempt_decides_its_outcome(causes, outcome, reason):
    assert decide([Stop(cause, cause) for cause in causes.split()], PASSED) == (outcome, reason)
