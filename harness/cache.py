"""The user's cache: runtimes and fixtures, each built once and never changed."""

import os
import shutil
import sys
import uuid
from collections.abc import Awaitable, Callable
from pathlib import Path

import platformdirs
from filelock import AsyncFileLock


def cache_dir() -> Path:
    if chosen := os.environ.get("PCBENCH_CACHE"):
        return Path(chosen).expanduser().resolve()
    # Root's containers run as `nobody`, who cannot enter root's home.
    if sys.platform == "linux" and os.geteuid() == 0:
        return Path("/var/cache/pcbench")
    return platformdirs.user_cache_path("pcbench")


def cache_area(name: str, mode: int) -> Path:
    """A folder of the cache. Modes are set outright, since a strict umask would shut containers out."""
    for folder, wanted in ((cache_dir(), 0o755), (cache_dir() / name, mode)):
        if not folder.is_dir():
            folder.mkdir(parents=True, exist_ok=True)
            folder.chmod(wanted)
    return folder


def write_cached(area: str, name: str, data: bytes) -> None:
    """The file appears whole or not at all."""
    draft = cache_area(area, 0o755) / f"{name}.{uuid.uuid4().hex}"
    draft.write_bytes(data)
    draft.replace(draft.with_name(name))


async def built_once(target: Path, build: Callable[[Path], Awaitable[None]]) -> Path:
    """Have `build` fill a new folder unless `target` exists. It appears whole or not at all."""
    if not target.exists():
        async with AsyncFileLock(f"{target}.lock"):
            if not target.exists():
                partial = Path(f"{target}.partial")
                shutil.rmtree(partial, ignore_errors=True)
                partial.mkdir()
                await build(partial)
                partial.rename(target)
    return target
