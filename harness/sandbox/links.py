"""Symbolic links on the host. One may exist only where following it cannot leave its folder."""

import os
from collections.abc import Mapping
from pathlib import Path


def stays_in(link: Path, folder: Path) -> bool:
    """Whether a link leads to a place in the folder, and would wherever the folder was moved."""
    target = link.readlink()
    written = Path(os.path.normpath(link.parent.relative_to(folder) / target))
    if target.is_absolute() or ".." in written.parts:
        return False
    return Path(os.path.realpath(link)).is_relative_to(os.path.realpath(folder))


def add_links(folder: Path, targets: Mapping[str, str]) -> list[str]:
    """Make links in a folder that has none yet. Those that would leave it are left out, and their paths returned."""
    # Every folder comes first, so that no link is made through another.
    for path in targets:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
    for path, target in targets.items():
        (folder / path).symlink_to(target)
    leaving = [path for path in targets if not stays_in(folder / path, folder)]
    for path in leaving:
        (folder / path).unlink()
    return leaving
