"""Every attempt of a pair, with its calls, its checks and what its folder holds."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import pandas as pd

from reports.data.evidence import Evidence, EvidenceOf
from reports.data.schema import AttemptKey, CallRow
from reports.render.viewer.pairs import Pair, Side
from reports.stats.ledger import Ledger

MOST_ATTEMPTS = 300
"""A browser copes with about this many transcripts in one page."""


@dataclass(frozen=True)
class Attempt:
    arm: str
    number: int
    row: Any
    counts: bool
    model: str
    checks: list[Any]
    """Failures first."""
    calls: list[CallRow]
    evidence: Evidence

    @property
    def calls_without_a_turn(self) -> list[CallRow]:
        turns = self.evidence.turns if isinstance(self.evidence.turns, list) else []
        taken = {call.call for turn in turns for call in turn.calls}
        return [call for call in self.calls if call.call not in taken]


@dataclass(frozen=True)
class Attempts:
    by_arm: dict[str, list[Attempt]]
    opening: dict[str, Attempt]
    """Each arm's counted attempt, or its last if none counts."""
    whole: bool
    """False if the page has room only for their outcomes and failed checks."""


class AttemptReader:
    """Reads one pair at a time, so that the run's transcripts are never all in memory."""

    def __init__(self, ledger: Ledger, evidence_of: EvidenceOf) -> None:
        self._info, self._evidence_of = ledger.run.info, evidence_of
        self._attempts, self._calls, self._checks = map(_ByPair, (ledger.attempts, ledger.run.calls, ledger.run.checks))
        self._room = MOST_ATTEMPTS

    def read(self, pair: Pair) -> Attempts:
        whole = self._room > 0
        rows, checks = self._attempts.of(pair), self._checks.of(pair)
        calls = [CallRow.model_validate(vars(row)) for row in self._calls.of(pair)] if whole else []
        self._room -= len(rows)
        by_arm: dict[str, list[Attempt]] = {arm: [] for arm in pair.sides}
        for row in rows:
            by_arm[row.arm].append(self._attempt(pair.sides[row.arm], row, calls, checks, whole))
        opening = {arm: max(each, key=lambda one: (one.counts, one.number)) for arm, each in by_arm.items() if each}
        return Attempts(by_arm, opening, whole)

    def _attempt(self, side: Side, row: Any, calls: list[CallRow], checks: list[Any], whole: bool) -> Attempt:
        key = AttemptKey(task=row.task, arm=row.arm, repeat=row.repeat, attempt=row.attempt)
        calls, checks = (
            [each for each in rows if (each.arm, each.attempt) == (key.arm, key.attempt)] for rows in (calls, checks)
        )
        checks = sorted((check for check in checks if whole or not check.passed), key=lambda check: check.passed)
        model = " and ".join(dict.fromkeys(call.model for call in calls)) or self._info.model_of(key.arm).name
        evidence = self._evidence_of(key, calls) if whole else Evidence()
        # The ledger's row leaves out failed calls, as the task table does.
        figures = side.counted if row.counted else row
        return Attempt(key.arm, key.attempt, figures, row.counted, model, checks, calls, evidence)


class _ByPair:
    """Finds a pair's rows in a table. It reads single cells, which is far quicker than a frame for each pair."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self._columns = {name: frame[name].array for name in frame.columns}
        self._positions = frame.groupby(["task", "repeat"]).indices

    def of(self, pair: Pair) -> list[Any]:
        return [self._row(int(position)) for position in self._positions.get((pair.task.name, pair.repeat), [])]

    def _row(self, position: int) -> SimpleNamespace:
        cells = {name: column[position] for name, column in self._columns.items()}
        return SimpleNamespace(**{name: None if pd.isna(cell) else cell for name, cell in cells.items()})
