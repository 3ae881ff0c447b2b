"""Rebuilds loans, charges and holds from the library's journals."""

from datetime import date
from pathlib import Path

from .journals import read_journals
from .ledger import Ledger
from .records import Records


def load(folder: str | Path, as_of: date) -> Ledger:
    ledger = Ledger(Records(Path(folder)))
    ledger.replay(read_journals(Path(folder, "journals")), as_of)
    return ledger
