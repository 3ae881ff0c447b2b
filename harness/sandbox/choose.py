"""Picks a back end and hands out containers on it."""

import platform
import sys
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path

from harness.errors import BadInput, Fault
from harness.sandbox.bubblewrap import Bubblewrap
from harness.sandbox.container import Container, start
from harness.sandbox.pins import pins_for
from harness.sandbox.runtime import build_runtime
from harness.sandbox.spec import Backend, Root, Spec

# Docker names an architecture as the kernel does, and Podman as Go does.
PLATFORMS = {"x86_64": "linux-64", "amd64": "linux-64", "aarch64": "linux-aarch64", "arm64": "linux-aarch64"}


@dataclass(frozen=True)
class Sandbox:
    backend: Backend
    base: Root
    """The pinned runtime, with nothing added."""

    def start(self, spec: Spec) -> AbstractAsyncContextManager[Container]:
        return start(self.backend, spec)

    async def with_packages(self, packages: Sequence[str], lock_folder: Path) -> Root:
        return await _runtime(self.backend, packages, lock_folder) if packages else self.base

    async def with_image(self, name: str) -> Root:
        root = await self.backend.image(name)
        try:
            await self.probe(root)
        except Fault as fault:
            raise BadInput(f"the image {name} needs python3 (3.9 or newer), bash and GNU tar: {fault}") from fault
        return root

    async def probe(self, root: Root) -> None:
        async with self.start(Spec(root)) as container:
            ended, said = await container.capture("tar --hard-dereference --version")
        if ended.status:
            raise Fault(" ".join(said.split())[:200])


async def _runtime(backend: Backend, packages: Sequence[str] = (), lock_folder: Path | None = None) -> Root:
    pins = await pins_for(backend.platform, packages, lock_folder)
    return await backend.adopt(await build_runtime(backend.platform, pins))


async def open_sandbox(choice: str) -> Sandbox:
    """`auto` takes Docker when a usable daemon answers, else bubblewrap."""
    no_docker = ""
    if choice != "bubblewrap":
        from harness.sandbox.docker import Docker, NoDaemon

        try:
            docker = await Docker.connect(PLATFORMS)
            if docker.podman and choice == "auto":
                # Podman's API differs in places, so that it answers does not show that it can run our containers.
                trial = Sandbox(docker, await _runtime(docker))
                await trial.probe(trial.base)
        except NoDaemon as fault:
            if choice == "docker":
                raise BadInput(f"no Docker daemon answers; start one, or use --sandbox bubblewrap ({fault})") from fault
            no_docker = "no Docker daemon answers, and "
        except Fault as fault:
            if choice == "docker":
                raise BadInput(f"Docker cannot be used ({fault}); mend that, or use --sandbox bubblewrap") from fault
            no_docker = f"Docker cannot be used ({fault}), and "
        else:
            return Sandbox(docker, await _runtime(docker))
    if sys.platform != "linux" or platform.machine() not in PLATFORMS:
        raise BadInput(f"{no_docker}bubblewrap needs Linux on x86-64 or ARM64; start Docker")
    bubblewrap = Bubblewrap(PLATFORMS[platform.machine()])
    sandbox = Sandbox(bubblewrap, await _runtime(bubblewrap))
    try:
        await sandbox.probe(sandbox.base)
    except Fault as fault:
        raise BadInput(
            f"{no_docker}bubblewrap cannot run here ({fault}); start Docker, or allow user namespaces"
            " (Ubuntu: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0)"
        ) from fault
    return sandbox
