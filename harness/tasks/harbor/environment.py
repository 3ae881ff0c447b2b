"""Starts a task's container as Harbor does: with the image's user, variables, directory and entry point."""

import asyncio
import contextlib
import shlex
import time
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from harness.errors import Fault
from harness.sandbox.choose import Sandbox
from harness.sandbox.container import Container, TransferError
from harness.sandbox.files import upload
from harness.sandbox.spec import HOSTNAME, MIB, RUNTIME, Limits, Root, Spec
from harness.tasks.harbor.settings import Environment, Healthcheck

ROOT = "0"
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
PROCESSES, STORAGE_MB = 1024, 10 * 1024
VERIFIER_LOGS, ARTIFACTS = "/logs/verifier", "/logs/artifacts"
ENTRY_SECONDS = 10
"""For an entry point to hand over to its command. One that never does is left running."""
ENTERED = "/dev/shm/.entered"


@dataclass(frozen=True)
class Blueprint:
    """All that it takes to start one of a task's containers."""

    sandbox: Sandbox
    root: Root
    settings: Environment
    variables: Mapping[str, str]
    network: bool
    files: Path | None
    """Copied into the working directory."""
    needs_glibc: bool = False

    @property
    def workdir(self) -> str:
        return self.settings.workdir or self.root.config.get("WorkingDir") or "/"

    def user(self, chosen: str | None) -> str:
        return chosen or self.root.config.get("User") or ROOT

    @contextlib.asynccontextmanager
    async def start(self, mounts: Mapping[str, Path], patience: int) -> AsyncIterator[Container]:
        """A healthy container, whose commands are root's."""
        async with self.sandbox.start(self._spec(mounts)) as started:
            container = started.as_user(ROOT)
            await self._check_image(container)
            try:
                await self._arrange(container, patience)
            except TransferError as error:
                raise Fault(str(error)) from error
            yield container

    def _spec(self, mounts: Mapping[str, Path]) -> Spec:
        settings = self.settings
        limits = Limits(
            memory=settings.memory_mb * MIB if settings.memory_mb else Limits.memory,
            processes=PROCESSES,
            disk=(settings.storage_mb or STORAGE_MB) * MIB,
            cpus=settings.cpus,
        )
        own = dict(each.partition("=")[::2] for each in self.root.config.get("Env") or [])
        variables = {"PATH": PATH, "HOSTNAME": HOSTNAME, **own, **self.variables}
        return Spec(
            self.root, mounts, limits, workdir=self.workdir, environment=variables, network=self.network, writable=True
        )

    async def _check_image(self, container: Container) -> None:
        ended, said = await container.capture(f"exec {RUNTIME}/usr/bin/true" if self.needs_glibc else ":")
        if said.startswith("cannot start bash"):
            raise Fault(f"its image needs bash ({said.strip()})")
        if ended.status:
            raise Fault("its image lacks glibc, as Alpine does, and an arm's own program needs that")

    async def _arrange(self, container: Container, patience: int) -> None:
        logs = f"/logs/agent {VERIFIER_LOGS} {ARTIFACTS}"
        # Docker blanks /etc/hosts in a container without networking.
        hosts = f"printf '127.0.0.1 localhost {HOSTNAME}\\n' >> /etc/hosts"
        await must(container, f"mkdir -p {logs} {shlex.quote(self.workdir)} && chmod 777 {logs} && {hosts}")
        own = container.as_user(self.user(None))
        if entry_point := self.root.config.get("Entrypoint"):
            command = shlex.join([*entry_point, "sh", "-c", f": > {ENTERED}; sleep infinity"])
            # With job control, a background command does not ignore SIGINT.
            await must(own, f"set -m; {command} </dev/null >/dev/null 2>&1 &")
            await container.capture(f"until [ -e {ENTERED} ]; do sleep 0.05; done", ENTRY_SECONDS)
        await wait_until_healthy(own, self._own_healthcheck(), patience)
        if self.files:
            await upload(container, self.files, self.workdir)

    def _own_healthcheck(self) -> Healthcheck | None:
        """The image's HEALTHCHECK. It gets as long as Docker would give it, and is tried more often."""
        check = self.root.config.get("Healthcheck") or {}
        kind, *words = check.get("Test") or ["NONE"]
        if kind == "NONE":
            return None
        interval, timeout = ((check.get(key) or 30e9) / 1e9 for key in ("Interval", "Timeout"))
        return Healthcheck(
            command=words[0] if kind == "CMD-SHELL" else shlex.join(words),
            timeout_sec=timeout,
            start_period_sec=check.get("StartPeriod", 0) / 1e9 + interval * (check.get("Retries") or 3),
            start_interval_sec=min(interval, 1),
            retries=1,
        )


def last_words(said: str, most: int = 400) -> str:
    return " ".join(said[-most:].split())


async def must(container: Container, command: str, what: str = "preparing the container", seconds: float = 300) -> None:
    ended, said = await container.capture(command, seconds)
    if ended.status:
        raise TransferError(f"{what} failed: {last_words(said) or f'status {ended.status}'}")


async def wait_until_healthy(container: Container, check: Healthcheck | None, patience: int) -> None:
    """Failures count only once the start period is over."""
    if check is None:
        return None
    grace_ends, failures = time.monotonic() + check.start_period_sec * patience, 0
    while True:
        starting = time.monotonic() < grace_ends
        try:
            return await must(container, check.command, "its health check", check.timeout_sec * patience)
        except TransferError:
            failures += not starting
            if failures >= max(check.retries, 1) * patience:
                raise
        await asyncio.sleep(check.start_interval_sec if starting else check.interval_sec)
