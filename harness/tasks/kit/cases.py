"""The containers in which deliverables run while they are judged, driven by the kit's `Case`."""

import asyncio
import base64
import contextlib
from dataclasses import dataclass, field
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Any

from harness.errors import Fault
from harness.sandbox.container import Container, TransferError
from harness.sandbox.files import upload
from harness.tasks.kit.staging import MOST_DELIVERED, Fixture, ReadyTask, StagedContainer
from harness.tasks.protocol import SEED

Json = dict[str, Any]


def hidden_seed(seed: int, edge: bool, variant: int = 0) -> int:
    return seed + 1000 * (1 + edge + 2 * variant)


@dataclass
class _Case:
    hidden: Fixture
    shown: Fixture
    stack: contextlib.AsyncExitStack
    stage: int = 0
    closed: bool = False
    workspace: StagedContainer | None = field(default=None, init=False)
    """None until something has to run in it."""


class Cases:
    def __init__(self, ready: ReadyTask, deliverables: Path, judge: Container, seed: int, blind: bool) -> None:
        self.ready = ready
        self.deliverables = deliverables
        self.judge = judge
        self.seed = seed
        self.blind = blind
        self.stack = contextlib.AsyncExitStack()
        self.linked = False
        """Whether a port of the judge's container has been joined to a case's."""
        self._cases: list[_Case] = []

    async def answer(self, op: str, **arguments: Any) -> Json:
        try:
            answer: Json = await getattr(self, f"_{op}")(**arguments)
        except TransferError as error:
            return {"failed": str(error)}
        except (TypeError, ValueError) as error:
            raise Fault(f"{self.ready.task.folder / 'checks.py'} gave the kit a wrong argument: {error}") from error
        return answer

    async def _open(self, edge: bool, variant: int) -> Json:
        hidden = await self.ready.fixture(hidden_seed(self.seed, edge, variant), edge)
        shown = await self.ready.fixture(SEED) if self.blind else hidden
        stack = await self.stack.enter_async_context(contextlib.AsyncExitStack())
        self._cases.append(_Case(hidden, shown, stack))
        settings = self.ready.task.settings
        return {
            "case": len(self._cases) - 1,
            "seed": hidden.seed,
            "stages": len(settings.stages),
            "services": {service.name: service.port for service in settings.services},
            "service_arguments": [shown.seed, edge and not self.blind],
        }

    async def _container(self, case: int) -> Container:
        opened = self._cases[case]
        if opened.closed:
            raise ValueError("a Case is used after its `with` statement has ended")
        if opened.workspace is None:
            workspace = await opened.stack.enter_async_context(self.ready.workspace(opened.shown))
            await upload(workspace.container, self.deliverables)
            opened.workspace = workspace
        await opened.workspace.advance(opened.stage, skip=self.ready.task.settings.deliverables)
        return opened.workspace.container

    async def _advance(self, case: int, stage: int) -> Json:
        opened = self._cases[case]
        opened.stage = max(opened.stage, stage)
        if opened.workspace:
            await self._container(case)
        return {"truth": _encode(opened.hidden.truth(stage))}

    @cached_property
    def _files(self) -> dict[str, Path]:
        found = (path for path in self.deliverables.rglob("*") if path.is_file() and not path.is_symlink())
        return {path.relative_to(self.deliverables).as_posix(): path for path in found}

    async def _delivered(self, case: int, path: str) -> Json:
        """Until something has run, a deliverable is as it was delivered, and reading it needs no container."""
        if self._cases[case].workspace or path not in self._files:
            return {}
        return {"data": _encode(await asyncio.to_thread(self._files[path].read_bytes))}

    async def _visible(self, stage: int) -> Json:
        return {"truth": _encode((await self.ready.fixture(SEED)).truth(stage))}

    async def _original(self, case: int, path: str) -> Json:
        opened = self._cases[case]
        for stage in range(opened.stage, 0, -1):
            folder = opened.hidden.files(stage)
            if (file := (folder / path).resolve()).is_relative_to(folder.resolve()) and file.is_file():
                return {"data": _encode(await asyncio.to_thread(file.read_bytes))}
        return {"failed": f"the fixture has no {path}"}

    async def _run(self, case: int, command: str, timeout: float, stdin: str) -> Json:
        container, output = await self._container(case), BytesIO()
        # The container's one channel is left to standard output.
        errors = "/dev/shm/.stderr"
        script = f"[ ! -e {errors} ] && [ ! -L {errors} ] || rm -rf {errors}; exec 2>{errors}\n{command}"
        ended = await container.run(script, output, timeout, BytesIO(base64.b64decode(stdin)), MOST_DELIVERED)
        _, said = await container.capture(f"[ -f {errors} ] && [ -s {errors} ] && tail -c 65536 {errors}")
        return {
            "status": ended.status,
            "killed_for": ended.killed_for,
            "data": _encode(output.getvalue()),
            "errors": said,
        }

    async def _listening(self, case: int, port: int) -> Json:
        return {"listening": await (await self._container(case)).listening(port)}

    async def _reach(self, case: int, port: int) -> Json:
        self.linked = True
        return {"port": await self.judge.forward(0, await self._container(case), port)}

    async def _offer(self, case: int, port: int, own_port: int) -> Json:
        self.linked = True
        return {"port": await (await self._container(case)).forward(port, self.judge, own_port)}

    async def _close(self, case: int) -> Json:
        self._cases[case].closed = True
        await self._cases[case].stack.aclose()
        return {}


def _encode(data: bytes) -> str:
    return base64.b64encode(data).decode()
