"""Gets the image that a task names, or builds it from the task's Dockerfile."""

import asyncio
import hashlib
import re
from dataclasses import replace
from pathlib import Path

from harness.errors import BadInput, Fault
from harness.log import log
from harness.sandbox.spec import Backend, Root
from harness.tasks.contents import digest_of
from harness.tasks.harbor.steps import DOCKERFILE, System
from harness.tasks.protocol import Unfit

REPOSITORY = "pcbench-task"
FROM = re.compile(r"^[ \t]*FROM[ \t]+(\S+)(?:[ \t]+AS[ \t]+(\S+))?", re.IGNORECASE | re.MULTILINE)


async def get_image(backend: Backend, system: System, task: Path, name: str, network: bool) -> Root:
    """`task` is the snapshot of the task called `name`."""
    seconds = system.settings.build_timeout_sec
    if system.settings.docker_image:
        return await _pull(backend, system.settings.docker_image, seconds)
    context = task / system.context
    bases = [await _pull(backend, base, seconds) for base in _bases(context / DOCKERFILE)]
    recipe = [await asyncio.to_thread(digest_of, context), *(base.digest for base in bases)]
    digest = hashlib.sha256(" ".join(recipe).encode()).hexdigest()[:16]
    tag = f"{REPOSITORY}:{digest}"
    try:
        root = await backend.image(tag)
    except BadInput:
        log.info("Building an image for %s (first use only)", name)
        try:
            root = await backend.build(context, tag, network, seconds)
        except Fault as fault:
            offline = "" if network else " with no network (--network build grants one)"
            raise Unfit(f"its {system.context / DOCKERFILE} does not build{offline}: {fault}") from fault
    # By its recipe, since each machine of a cluster builds an image with an id of its own.
    return replace(root, digest=digest)


async def _pull(backend: Backend, name: str, seconds: float) -> Root:
    try:
        return await backend.pull(name, seconds)
    except Fault as fault:
        raise Unfit(f"the image {name} cannot be pulled: {fault}") from fault


def _bases(dockerfile: Path) -> list[str]:
    """The images that it starts from. Those with an option or a variable are left to the builder."""
    found = FROM.findall(dockerfile.read_text("utf-8-sig", errors="replace"))
    stages = {"scratch", *(stage.lower() for _, stage in found)}
    return [name for name, _ in found if name.lower() not in stages and "$" not in name and not name.startswith("--")]
