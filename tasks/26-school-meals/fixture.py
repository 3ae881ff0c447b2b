"""Writes a week's folder, and then the recalls. The truth is what each method should return."""

import random
from pathlib import Path
from typing import Any

from paperwork import write_week
from recall import write_recall
from school import invent


def generate(out: Path, seed: int, stage: int, edge: bool) -> dict[str, Any]:
    school, rng = invent(seed, edge), random.Random(f"{seed} {stage}")
    if stage == 1:
        write_week(out / "inputs", rng, school)
        return school.answers()
    traces = write_recall(out / "inputs/recall", rng, school)
    return {**school.answers(), "trace": traces}
