"""What an attempt came to, as rows of the three tables and as a file in its folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from harness.errors import BadInput
from harness.gateway.accounts import Stop
from harness.tasks.judge import Verdict
from reports.folder import encodable, replacing
from reports.schema import AttemptKey, AttemptRow, CallRow, CheckRow

RESULT_FILE = "attempt.json"
BUCKETS = ("input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens")


class Result(BaseModel):
    attempt: AttemptRow
    calls: list[CallRow]
    checks: list[CheckRow]

    @property
    def why(self) -> str:
        """What kept the attempt from passing, in one line."""
        failed = (f"{check.name}: {check.detail}" for check in self.checks if not check.passed)
        return self.attempt.error or next(failed, "")


class SavedResult(Result):
    task_folder: str


def attempt_name(key: AttemptKey) -> str:
    return f"{key.task}.{key.arm}.{key.repeat}.{key.attempt}"


def summarise(
    key: AttemptKey, stop: Stop | None, verdict: Verdict | None, calls: Sequence[CallRow], seconds: float, waited: float
) -> Result:
    # The usage of a call is known whole or not at all.
    metered = all(call.input_tokens is not None for call in calls)
    tokens: dict[str, Any] = {name: sum(getattr(call, name) for call in calls) if metered else None for name in BUCKETS}
    costs = [call.cost_usd for call in calls if call.cost_usd is not None]
    bases = {call.cost_basis for call in calls if call.cost_basis}
    main, edge = (verdict.of_kind("main"), verdict.of_kind("edge")) if verdict else ([], [])
    row = AttemptRow(
        **key.model_dump(),
        **tokens,
        outcome=stop.outcome if stop else "pass" if verdict and verdict.passed else "fail",
        main_passed=sum(main) if verdict else None,
        main_total=len(main) if verdict else None,
        edge_passed=all(edge) if edge else None,
        progress=verdict.progress if verdict else None,
        agent_seconds=seconds,
        wait_seconds=waited,
        cost_usd=sum(costs) if len(costs) == len(calls) else None,
        known_cost_usd=sum(costs),
        cost_basis="list_price" if len(bases) > 1 else next(iter(bases), None),
        model_calls=len(calls),
        provider_tokens=sum(filter(None, tokens.values())) if metered else None,
        error=encodable(stop.reason) if stop else None,
    )
    checks = [CheckRow(**key.model_dump(), **check.model_dump()) for check in verdict.checks] if verdict else []
    return Result(attempt=row, calls=list(calls), checks=checks)


def save_result(folder: Path, result: Result, task_folder: Path) -> None:
    with replacing(folder / RESULT_FILE) as file:
        file.write(SavedResult(**dict(result), task_folder=str(task_folder)).model_dump_json(indent=1).encode())


def load_result(folder: Path) -> SavedResult:
    try:
        return SavedResult.model_validate_json((folder / RESULT_FILE).read_bytes())
    except (OSError, ValueError):
        raise BadInput(f"{folder} is not a finished attempt; give a folder from a run's attempts/") from None
