"""Judges deliverables on hidden fixtures.

The checks run in one container and the deliverables in others, so expected values are never within their reach.
The kit asks for what it needs as lines of JSON; `Cases` answers.
"""

import asyncio
import base64
import contextlib
import json
import shlex
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from harness.errors import Fault
from harness.sandbox.container import Container, TransferError
from harness.sandbox.files import upload
from harness.sandbox.stream import Channel
from harness.tasks.staging import MOST_DELIVERED, RUN_KIT, SEED, Fixture, ReadyTask, Workspace, last_line

JUDGE_SECONDS = 1800
Json = dict[str, Any]


class CheckResult(BaseModel):
    name: str
    kind: Literal["main", "edge"]
    passed: bool
    detail: str


class Verdict(BaseModel):
    checks: list[CheckResult]
    started: bool
    parsed: bool

    def of_kind(self, kind: str) -> list[bool]:
        return [check.passed for check in self.checks if check.kind == kind]

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    @property
    def progress(self) -> int:
        main = self.of_kind("main")
        if any(main):
            return 5 if self.passed else 4 if all(main) else 3
        return self.started + (self.started and self.parsed)


def hidden_seed(seed: int, edge: bool, variant: int = 0) -> int:
    return seed + 1000 * (1 + edge + 2 * variant)


@dataclass
class _Case:
    workspace: Workspace
    hidden: Fixture
    stack: contextlib.AsyncExitStack


class Cases:
    """The containers in which the deliverables run, driven by the kit's `Case`."""

    def __init__(self, ready: ReadyTask, deliverables: Path, judge: Container, seed: int, blind: bool) -> None:
        self.ready = ready
        self.deliverables = deliverables
        self.judge = judge
        self.seed = seed
        self.blind = blind
        self.stack = contextlib.AsyncExitStack()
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
        workspace = await stack.enter_async_context(self.ready.workspace(shown))
        self._cases.append(_Case(workspace, hidden, stack))
        await upload(workspace.container, self.deliverables)
        settings = self.ready.task.settings
        return {
            "case": len(self._cases) - 1,
            "seed": hidden.seed,
            "stages": len(settings.stages),
            "services": {service.name: service.port for service in settings.services},
            "service_arguments": [shown.seed, edge and not self.blind],
        }

    async def _advance(self, case: int, stage: int) -> Json:
        await self._cases[case].workspace.advance(stage, skip=self.ready.task.settings.deliverables)
        return {"truth": _encode(self._cases[case].hidden.truth(stage))}

    async def _visible(self, stage: int) -> Json:
        return {"truth": _encode((await self.ready.fixture(SEED)).truth(stage))}

    async def _original(self, case: int, path: str) -> Json:
        opened = self._cases[case]
        for stage in range(opened.workspace.stage, 0, -1):
            folder = opened.hidden.files(stage)
            if (file := (folder / path).resolve()).is_relative_to(folder.resolve()) and file.is_file():
                return {"data": _encode(await asyncio.to_thread(file.read_bytes))}
        return {"failed": f"the fixture has no {path}"}

    async def _run(self, case: int, command: str, timeout: float, stdin: str) -> Json:
        container, output = self._cases[case].workspace.container, BytesIO()
        # The container's one channel is left to standard output.
        errors = "/dev/shm/.stderr"
        script = f"rm -rf {errors}; exec 2>{errors}\n{command}"
        ended = await container.run(script, output, timeout, BytesIO(base64.b64decode(stdin)), MOST_DELIVERED)
        _, said = await container.capture(f"[ -f {errors} ] && tail -c 65536 {errors}")
        return {
            "status": ended.status,
            "killed_for": ended.killed_for,
            "data": _encode(output.getvalue()),
            "errors": said,
        }

    async def _listening(self, case: int, port: int) -> Json:
        return {"listening": await self._cases[case].workspace.container.listening(port)}

    async def _reach(self, case: int, port: int) -> Json:
        return {"port": await self.judge.forward(0, self._cases[case].workspace.container, port)}

    async def _offer(self, case: int, port: int, own_port: int) -> Json:
        return {"port": await self._cases[case].workspace.container.forward(port, self.judge, own_port)}

    async def _close(self, case: int) -> Json:
        await self._cases[case].stack.aclose()
        return {}


def _encode(data: bytes) -> str:
    return base64.b64encode(data).decode()


async def _lines(channel: Channel) -> AsyncIterator[bytes]:
    pending = bytearray()
    async for data in channel.output():
        pending += data
        if b"\n" in data:
            *whole, pending = pending.split(b"\n")
            for line in whole:
                yield bytes(line)


async def check_names(ready: ReadyTask) -> list[str]:
    async with ready.own_container() as container:
        ended, said = await container.capture(f"{RUN_KIT} names")
    if ended.status:
        raise Fault(f"{ready.task.folder / 'checks.py'} failed: {last_line(said)}")
    return said.splitlines()[-1].split()


async def judge(
    ready: ReadyTask, deliverables: Path, seed: int = SEED, only: Sequence[str] = (), blind: bool = False
) -> Verdict:
    """Run the task's checks, or `only` some.

    With `blind`, the deliverables get the visible fixture in place of the hidden one. They then give the visible
    answers, exactly as a solution that had copied them would.
    """
    source, loop = ready.task.folder / "checks.py", asyncio.get_running_loop()
    async with ready.own_container() as container:
        cases = Cases(ready, deliverables, container, seed, blind)
        channel = await container.spawn(f"{RUN_KIT} judge {shlex.join(only)} 2>/tmp/log")
        try:
            async with cases.stack, asyncio.timeout(JUDGE_SECONDS) as clock:
                async for line in _lines(channel):
                    request = json.loads(line)
                    if request["op"] == "verdict":
                        return Verdict.model_validate(request)
                    # Deliverables have timeouts of their own, and must not turn their hanging into our fault.
                    left = (clock.when() or 0) - loop.time()
                    clock.reschedule(None)
                    answer = await cases.answer(**request)
                    clock.reschedule(loop.time() + left)
                    await channel.write(json.dumps(answer).encode() + b"\n")
        except TimeoutError:
            raise Fault(f"{source} took more than {JUDGE_SECONDS} s") from None
        raise Fault(f"{source} failed: {last_line((await container.capture('tail /tmp/log'))[1])}")
