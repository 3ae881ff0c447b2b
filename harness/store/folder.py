"""Where things go in a run folder, how one is begun without harm to another, and how it is read before it has ended."""

import contextlib
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from harness.errors import BadInput
from reports.data.folder import INFO_FILE, read_info, write_info
from reports.data.schema import AttemptKey, RunInfo, Selection

# Reading a finished run needs none of the harness, and running one needs no pandas until it ends.
if TYPE_CHECKING:
    from harness.store.records import Result
    from reports.data.tables import Run

ATTEMPTS, REPORT, VIEW, OPTIONS_FILE, LOCK = "attempts", "BENCHMARKS.md", "report.html", "resume.json", ".lock"
DRAFTS = f".*.{'[0-9a-f]' * 32}"
"""What `replacing` leaves when it is killed."""


def refuse_used(folder: Path) -> None:
    if (folder / INFO_FILE).exists():
        hint = ", or finish that run with --resume" * (folder / OPTIONS_FILE).exists()
        raise BadInput(f"{folder} already holds a run; choose another --out{hint}")
    if folder.exists() and not (folder.is_dir() and all(map(_from_a_false_start, folder.iterdir()))):
        raise BadInput(f"{folder} exists and is not an empty folder; choose another --out")


def _from_a_false_start(path: Path) -> bool:
    """A run that was killed before it wrote run.json has spent nothing, and may be begun again."""
    return path.with_name(LOCK).exists() and (path.name in (LOCK, OPTIONS_FILE) or path.match(DRAFTS))


def claim(folder: Path) -> None:
    """Of two runs that are given one new folder, only one gets past this."""
    try:
        (folder / ATTEMPTS).mkdir(parents=True)
    except OSError as error:
        raise BadInput(f"cannot start a run in {folder}: {error.strerror}") from error


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be the only run that writes this folder. The kernel frees the lock however the process ends."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder / LOCK, blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise BadInput(f"another pcbench run is writing {folder}; wait for it, or stop it") from None
    except OSError as error:
        raise BadInput(f"cannot write a run in {folder}: {error.strerror}") from error
    try:
        yield
    finally:
        lock.release()


def attempt_folders(folder: Path) -> Iterator[tuple[AttemptKey, Path]]:
    from harness.store.records import attempt_key

    for path in sorted((folder / ATTEMPTS).glob("*")):
        if (key := attempt_key(path.name)) and path.is_dir():
            yield key, path


def read_results(folder: Path) -> Iterator["Result"]:
    from harness.store.records import result_of

    return (result_of(path, key, "it had not ended") for key, path in attempt_folders(folder))


def write_record(folder: Path, info: RunInfo, results: Iterable["Result"]) -> None:
    """run.json comes last: until it says that the run has finished, the tables are not believed."""
    from reports.data.tables import write_tables

    attempts, calls, checks = [], [], []
    for result in results:
        attempts.append(result.attempt)
        calls += result.calls
        checks += result.checks
    write_tables(folder, attempts, calls, checks)
    write_info(folder, info)


def read_run(folder: Path, select: Selection = "first") -> "Run":
    """A run from its tables or, if it was killed or is still going, from what its attempts have recorded so far."""
    from reports.data.tables import load_run

    info = read_info(folder)
    if info.finished or not (folder / OPTIONS_FILE).exists():
        return load_run(folder, select)
    stopped = "it was killed, or is still going; `pcbench run --resume RUN` finishes a killed run"
    with tempfile.TemporaryDirectory() as scratch:
        write_record(Path(scratch), info.model_copy(update={"stopped": stopped}), read_results(folder))
        return load_run(Path(scratch), select)
