"""The files that a task asks to keep, which are all that a separate verifier sees of the agent's work."""

import shlex
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from harness.sandbox.container import Container
from harness.sandbox.files import download, upload
from harness.sandbox.links import add_links
from harness.sandbox.spec import MIB
from harness.tasks.harbor.environment import ARTIFACTS, must
from harness.tasks.harbor.settings import Artifact

MOST_BYTES = 1024 * MIB


def _by_path(artifacts: Sequence[Artifact], workdir: str) -> dict[PurePosixPath, Artifact]:
    return {PurePosixPath("/", workdir, each.source): each for each in [Artifact(source=ARTIFACTS), *artifacts]}


async def collect(container: Container, artifacts: Sequence[Artifact], workdir: str, folder: Path) -> None:
    """Copy each into a host folder, under its path in the container."""
    links: dict[str, str] = {}
    for path, artifact in _by_path(artifacts, workdir).items():
        links |= await download(container, [str(path)], folder, MOST_BYTES, artifact.exclude)
    # Last, so that nothing is written through one. A path may have been a file or folder in another artifact.
    free = {name: target for name, target in links.items() if not (folder / name).exists()}
    add_links(folder, {name: to for name, to in free.items() if not any(str(up) in free for up in Path(name).parents)})


async def restore(container: Container, artifacts: Sequence[Artifact], workdir: str, folder: Path) -> None:
    """Put each at its path in another container, in place of what the image has there."""
    for path in _by_path(artifacts, workdir):
        kept = folder / str(path).lstrip("/")
        if kept.is_dir():
            quoted = shlex.quote(str(path))
            await must(container, f"shopt -s dotglob; rm -rf {quoted}/* && mkdir -p {quoted} && chmod 777 {quoted}")
            await upload(container, kept, str(path))
        elif kept.is_file():
            others = [other.name for other in kept.parent.iterdir() if other != kept]
            await upload(container, kept.parent, str(path.parent), skip=others)
