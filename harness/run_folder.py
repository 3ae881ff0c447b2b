"""Where things go in a run folder, and how one is begun without harm to another."""

from pathlib import Path

from harness.errors import BadInput
from reports.folder import INFO_FILE

ATTEMPTS, REPORT, VIEW = "attempts", "BENCHMARKS.md", "report.html"


def refuse_used(folder: Path) -> None:
    if (folder / INFO_FILE).exists():
        raise BadInput(f"{folder} already holds a run; choose another --out")
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise BadInput(f"{folder} exists and is not an empty folder; choose another --out")


def claim(folder: Path) -> None:
    """Of two runs that are given one folder, only one gets past this."""
    try:
        (folder / ATTEMPTS).mkdir(parents=True)
    except OSError as error:
        raise BadInput(f"cannot start a run in {folder}: {error.strerror}") from error
