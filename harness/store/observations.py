"""An attempt's `observations.jsonl`: what the gateway saw in its requests and replies, apart from their cost."""

import contextlib
from pathlib import Path

from reports.data.folder import encodable
from reports.data.schema import AttemptKey, ObservationRow, Observed

OBSERVATIONS = "observations.jsonl"


def add_observations(folder: Path, key: AttemptKey, kind: Observed, *values: str) -> None:
    rows = (ObservationRow(**key.model_dump(), kind=kind, value=encodable(value)) for value in values)
    with (folder / OBSERVATIONS).open("a", encoding="utf-8") as file:
        file.writelines(row.model_dump_json() + "\n" for row in rows)


def read_observations(folder: Path) -> list[ObservationRow]:
    rows = []
    with contextlib.suppress(FileNotFoundError), (folder / OBSERVATIONS).open("rb") as file:
        for line in file:
            # A kill can tear the last line.
            with contextlib.suppress(ValueError):
                rows.append(ObservationRow.model_validate_json(line))
    return rows
