"""The user's folder, as the agent's container has it."""

import contextlib
import os
import sys
from collections.abc import AsyncIterator
from pathlib import Path

from arms.agent.assembly import ToolName, needs_of
from harness.cache import cache_dir
from harness.errors import BadInput
from harness.log import log
from harness.sandbox.choose import open_sandbox
from harness.sandbox.container import Container
from harness.sandbox.programs import install_program
from harness.sandbox.spec import WORKSPACE, Spec

# What is written in these is later run or obeyed outside the container: hooks, extensions, settings.
PROTECTED = (".git", ".prime", ".pi")
PACKAGES = ("arms", "harness", "prime_context", "reports")


def checked_workspace(workspace: Path | None, sessions: Path) -> Path:
    folder = (workspace or Path()).expanduser().resolve()
    if not folder.is_dir():
        raise BadInput(f"there is no folder {folder}")
    private = {"your home folder": Path.home(), "the transcripts": sessions, "pcbench's cache": cache_dir()}
    if folder == Path(sys.prefix).resolve():
        raise BadInput(f"{folder} is the Python that pcbench runs on; choose another --workspace")
    if archives := os.environ.get("PRIME_CONTEXT_HOME"):
        private["the engine's archives"] = Path(archives)
    for what, path in private.items():
        if path.resolve().is_relative_to(folder):
            raise BadInput(f"{folder} holds {what}, which the agent must not reach; choose another --workspace")
    return folder


@contextlib.asynccontextmanager
async def container_on(
    folder: Path, backend: str, image: str | None, tool: ToolName | None, policy: Path | None
) -> AsyncIterator[Container]:
    sandbox = await open_sandbox("docker" if image and backend == "auto" else backend)
    root = await sandbox.with_image(image) if image else sandbox.base
    mounts = dict(await install_program(needs_of(tool), sandbox.backend.platform))
    if names := _protected(folder, policy):
        mounts |= {f"{WORKSPACE}/{name}": folder / name for name in names}
        log.info(f"Read-only for the agent: {', '.join(names)}")
    _stop_importing_from(folder, names)
    async with sandbox.start(Spec(root, mounts, workspace=folder)) as container:
        if (await container.capture("test -w ."))[0].status:
            raise BadInput(f"the container cannot write in {folder}; choose a --workspace of your own")
        yield container


def _protected(folder: Path, policy: Path | None) -> list[str]:
    """Names at the top of the folder. A deeper mount could be moved aside with the folder above it."""
    own = [Path(sys.prefix), Path(sys.base_prefix), *(Path(__file__).parents[2] / name for name in PACKAGES)]
    paths = [*(folder / name for name in PROTECTED), *own]
    if policy:
        if any(
            step.is_symlink() and step.parent.resolve().is_relative_to(folder) for step in (policy, *policy.parents)
        ):
            raise BadInput(f"the agent could replace the link that leads to {policy}; give the file's own path")
        paths.append(policy)
    # Resolved, so that a link that leads out of the folder does not bring its target in.
    inside = [path.resolve() for path in paths if path.exists() and folder in path.resolve().parents]
    return sorted({path.relative_to(folder).parts[0] for path in inside})


def _stop_importing_from(folder: Path, protected: list[str]) -> None:
    """Libraries import late, and look for optional modules. A file that the agent wrote must never pass for one."""

    def writable(path: Path) -> bool:
        return path.is_relative_to(folder) and not any(path.is_relative_to(folder / name) for name in protected)

    sys.path[:] = [entry for entry in sys.path if not writable(Path(entry).resolve())]
