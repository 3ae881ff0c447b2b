"""What an attempt came to, as rows of the three tables and as a file in its folder."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from harness.errors import BadInput
from harness.gateway.accounts import Stop
from harness.store.journal import read_spend
from harness.tasks.kit.judge import Verdict
from reports.data.folder import encodable, replacing
from reports.data.schema import AttemptKey, AttemptRow, CallRow, CheckRow

RESULT_FILE = "attempt.json"
FAULTS = ("error", "interrupted")
"""The outcomes that are no result of the arm."""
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


def attempt_key(name: str) -> AttemptKey | None:
    """The reverse of `attempt_name`. A task's name may hold dots; an arm's cannot."""
    found = re.fullmatch(r"(?P<task>.+)\.(?P<arm>[^.]+)\.(?P<repeat>[0-9]+)\.(?P<attempt>[0-9]+)", name, re.DOTALL)
    return AttemptKey.model_validate(found.groupdict()) if found else None


def summarise(
    key: AttemptKey,
    stop: Stop | None,
    verdict: Verdict | None,
    calls: Sequence[CallRow],
    seconds: float | None,
    waited: float | None,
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


def result_of(folder: Path, key: AttemptKey, reason: str) -> Result:
    """An attempt's own result or, if it wrote none, an interrupted one with the spend in its journal."""
    if not (folder / RESULT_FILE).exists():
        return summarise(key, Stop("interrupted", reason), None, read_spend(folder).calls, None, None)
    try:
        return load_result(folder)
    except BadInput:
        raise BadInput(f"{folder / RESULT_FILE} is damaged; delete it to have that attempt run again") from None


def settle(folder: Path, key: AttemptKey, task_folder: Path, reason: str) -> Result:
    """Close the record of an attempt that is no longer running, however it ended."""
    result = result_of(folder, key, reason)
    if result.attempt.outcome in FAULTS:
        for path in folder.glob("*.jsonl"):
            _drop_torn_line(path)
    if not isinstance(result, SavedResult):
        save_result(folder, result, task_folder)
    return result


def _drop_torn_line(path: Path) -> None:
    with path.open("rb") as file:
        whole = sum(len(line) for line in file if line.endswith(b"\n"))
    os.truncate(path, whole)
