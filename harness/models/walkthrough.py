"""walkthrough.jsonl: a header, then one line for each reply of a recorded solve."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field

from prime_context.user_files import FileError, Strict, read_text, validate

SHELL_TOOL = "bash"


class Header(Strict):
    format: Literal[1] = 1
    author: str
    recorded_with: str
    """`manual`, or the live model."""
    tries: int = Field(ge=1)
    """Solves that it took to get one that passed, this one included."""


class Evidence(Strict):
    """Something in a command that only an earlier result showed."""

    text: str = Field(min_length=2)
    step: int = Field(ge=0)
    """Whose result showed it, counting from 0."""
    line: int = Field(ge=1)


class Step(Strict):
    """A command, or without one the reply that ends a stage."""

    text: str = ""
    command: str | None = None
    timeout: float | None = None
    repeatable: bool = False
    """Whether the command left the workspace unchanged."""
    evidence: list[Evidence] = []


@dataclass(frozen=True)
class Walkthrough:
    header: Header
    steps: Sequence[Step]

    def text(self) -> str:
        records = [self.header.model_dump(), *(step.model_dump(exclude_defaults=True) for step in self.steps)]
        return "".join(json.dumps(record) + "\n" for record in records)


def read_walkthrough(path: Path, stages: int) -> Walkthrough:
    records = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        try:
            records += [(json.loads(line), f"{path}:{number}")] if line.strip() else []
        except ValueError as error:
            raise FileError(f"{path}:{number}: not JSON: {error}") from None
    steps = [validate(Step, *record) for record in records[1:]]
    if (ended := sum(step.command is None for step in steps)) != stages:
        raise FileError(f"{path} covers {ended} stages, but the task has {stages}; record it again")
    if any(item.step >= number for number, step in enumerate(steps) for item in step.evidence):
        raise FileError(f"{path} has evidence from a later step; record it again")
    return Walkthrough(validate(Header, *records[0]), steps)
