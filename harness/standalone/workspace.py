"""The user's folder, as the agent's container has it."""

import contextlib
import os
from collections.abc import AsyncIterator
from pathlib import Path

from arms.agent.assembly import needs_of
from harness.cache import cache_dir
from harness.errors import BadInput
from harness.sandbox.choose import open_sandbox
from harness.sandbox.container import Container
from harness.sandbox.programs import install_program
from harness.sandbox.spec import WORKSPACE, Spec
from harness.standalone.options import AgentOptions

# What is written in these is later run or obeyed outside the container: hooks, extensions, settings.
PROTECTED = (".git", ".prime", ".pi")


def checked_workspace(options: AgentOptions, sessions: Path) -> Path:
    folder = options.workspace.expanduser().resolve()
    if not folder.is_dir():
        raise BadInput(f"there is no folder {folder}")
    private = {"your home folder": Path.home(), "the transcripts": sessions, "pcbench's cache": cache_dir()}
    if archives := os.environ.get("PRIME_CONTEXT_HOME"):
        private["the engine's archives"] = Path(archives)
    for what, path in private.items():
        if path.resolve().is_relative_to(folder):
            raise BadInput(f"{folder} holds {what}, which the agent must not reach; choose another --workspace")
    return folder


@contextlib.asynccontextmanager
async def container_on(folder: Path, options: AgentOptions) -> AsyncIterator[Container]:
    sandbox = await open_sandbox("docker" if options.image and options.sandbox == "auto" else options.sandbox)
    root = await sandbox.with_image(options.image) if options.image else sandbox.base
    mounts = dict(await install_program(needs_of(options.tool), sandbox.backend.platform))
    for path in (*(folder / name for name in PROTECTED), *filter(None, [options.policy])):
        # A link that leads out of the folder must not bring its target in.
        if path.exists() and (real := path.resolve()) != folder and real.is_relative_to(folder):
            mounts[f"{WORKSPACE}/{real.relative_to(folder)}"] = real
    async with sandbox.start(Spec(root, mounts, workspace=folder)) as container:
        if (await container.capture("test -w ."))[0].status:
            raise BadInput(f"the container cannot write in {folder}; choose a --workspace of your own")
        yield container
