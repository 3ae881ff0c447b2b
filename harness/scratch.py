"""Each process's folder for mounts and temporary files. The next process removes those whose owner was killed."""

import atexit
import contextlib
import functools
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock

from harness.cache import cache_area

LOCK = "lock"


def own_scratch() -> Path:
    return _claim(_area())


def abandoned(folder: Path) -> bool:
    """Whether this is the scratch folder of a process that used our cache and has ended."""
    if folder.parent != _area():
        return False
    if not folder.is_dir():
        return True
    try:
        # The kernel frees a lock when its holder dies, which a process id could not prove.
        with FileLock(folder / LOCK, blocking=False):
            return True
    except OSError:
        return False


@contextlib.contextmanager
def temporary_files_in_scratch() -> Iterator[None]:
    """An arm's spooled output can be large, and /tmp would keep it after a kill."""
    usual, tempfile.tempdir = tempfile.tempdir, str(own_scratch())
    try:
        yield
    finally:
        tempfile.tempdir = usual


def _area() -> Path:
    return cache_area("scratch", 0o711)


@functools.cache
def _claim(area: Path) -> Path:
    # Under one lock, or a folder that is not yet locked would look abandoned.
    with FileLock(area / LOCK, mode=0o600):
        for other in area.iterdir():
            if other.is_dir() and abandoned(other):
                shutil.rmtree(other, ignore_errors=True)
        folder = Path(tempfile.mkdtemp(dir=area))
        folder.chmod(0o711)
        lock = FileLock(folder / LOCK, mode=0o600, thread_local=False)
        lock.acquire()
    atexit.register(lock.release)
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
