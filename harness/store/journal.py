"""An attempt's `calls.jsonl`: a line before each call is forwarded, and another when it ends.

It alone says what an attempt spent if the harness is killed.
"""

import contextlib
import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from reports.data.schema import CallRow

JOURNAL = "calls.jsonl"


class Entry(BaseModel):
    event: Literal["sent", "refused", "ended", "halted"]
    """`halted` is about no call: the attempt has stopped the whole run."""
    number: int
    """Of the try, from 1. A later entry takes the place of an earlier one with its number."""
    time: float = Field(default_factory=time.time)
    row: CallRow | None = None
    """For `sent`, the call as one of unknown usage."""
    charge: float = 0.0
    """Dollars as the caps count them, which is a guess if the usage is unknown."""
    reason: str | None = None


@dataclass(frozen=True)
class Spend:
    calls: list[CallRow]
    charged: float


def append(folder: Path, entry: Entry) -> None:
    line = entry.model_dump_json(exclude_defaults=True).encode() + b"\n"
    with (folder / JOURNAL).open("ab", buffering=0) as file:
        size = file.tell()
        try:
            while line:
                line = line[file.write(line) :]
        except OSError:
            # Half a line, from a full disk, would spoil the next one too.
            file.truncate(size)
            raise


def read_spend(folder: Path) -> Spend:
    latest: dict[int, Entry] = {}
    with contextlib.suppress(FileNotFoundError), (folder / JOURNAL).open("rb") as file:
        for line in file:
            # A kill can tear the last line. If it was a `sent`, the call was never forwarded.
            with contextlib.suppress(ValueError):
                entry = Entry.model_validate_json(line)
                latest.pop(entry.number, None)
                latest[entry.number] = entry
    rows = [entry.row for entry in sorted(latest.values(), key=lambda entry: entry.event == "sent") if entry.row]
    calls = [row.model_copy(update={"call": number}) for number, row in enumerate(rows, 1)]
    return Spend(calls, sum(entry.charge for entry in latest.values()))


def drop_torn_lines(folder: Path) -> None:
    """Remove the half line that a kill can leave at the end of any of an attempt's logs."""
    for path in folder.glob("*.jsonl"):
        with path.open("rb") as file:
            whole = sum(len(line) for line in file if line.endswith(b"\n"))
        os.truncate(path, whole)
