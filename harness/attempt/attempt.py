"""One attempt: an arm works through a task's stages in one container, and its work is judged."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO

from arms.definition import Arm
from arms.protocols import ArmError, Conversation, NotApplied, Process, Surroundings
from harness.attempt.arm_files import placed
from harness.attempt.outcome import decide, summarise
from harness.errors import Fault
from harness.gateway.accounts import Account, Budget
from harness.gateway.admission import Admission
from harness.gateway.server import Gateway
from harness.models.protocol import Caller, Model
from harness.sandbox.container import Container, Exit, TransferError
from harness.sandbox.programs import install_program
from harness.stops import FOUND_AT_THE_END, Stop
from harness.store.folder import LATER_STAGE
from harness.store.records import Result, save_result
from harness.tasks.judgement import Judgement
from harness.tasks.protocol import NoMoreStages, PreparedTask, Workspace
from reports.data.schema import FAULTS, AttemptKey

START_SECONDS = 240
"""For an arm's programs to start, which is not on the attempt's clock."""


@dataclass(frozen=True)
class _PatientShell:
    container: Container
    patience: int

    async def run(self, command: str, output: IO[bytes], timeout: float) -> Exit:
        return await self.container.run(command, output, timeout * self.patience)

    async def spawn(self, command: str) -> Process:
        return await self.container.spawn(command)

    async def expose(self, host_port: int) -> int:
        return await self.container.expose(host_port)


class _Stopped(Exception):
    def __init__(self, stop: Stop) -> None:
        self.stop = stop


@dataclass
class Attempt:
    key: AttemptKey
    prepared: PreparedTask
    arm: Arm
    model: Model
    gateway: Gateway
    budget: Budget
    folder: Path
    judged: bool = True
    doing: str = field(default="starting", init=False)

    def __post_init__(self) -> None:
        self.account = Account(self.key, self.model.endpoint, self.budget, self.folder, prices=self.arm.settings.prices)
        self._stops: list[Stop] = []
        self._judgement: Judgement | None = None
        self._busy = 0.0

    async def run(self) -> Result:
        """Whatever happens, cancellation included, the result is recorded with its spend."""
        self.folder.mkdir(parents=True)
        try:
            await self._work()
        except (Fault, OSError) as fault:
            self._stops.append(Stop("harness", str(fault)))
        except BaseException as error:
            self._stops.append(Stop("interruption", str(error) or "the harness stopped"))
            raise
        finally:
            calls, waited = self.account.calls, self.account.waited
            result = summarise(self.key, self._stops, self._judgement, calls, max(self._busy - waited, 0.0), waited)
            save_result(self.folder, result, self.prepared.task.folder)
        return result

    async def _work(self) -> None:
        prepared = self.prepared
        program = await install_program(self.arm.needs, prepared.sandbox.backend.platform)
        async with prepared.workspace(program, self.model.patience) as workspace:
            async with (
                self.model.connect(Caller(self.key, prepared, self.arm, workspace)) as upstream,
                self.gateway.admit(self.account, upstream, None, self.arm.expectations, self.arm.streams) as admission,
            ):
                try:
                    await self._converse(admission, workspace)
                except _Stopped as stopped:
                    self._stops.append(stopped.stop)
                except NotApplied as error:
                    admission.halt_run(self.arm.redacted(str(error))[:400])
                except TransferError as error:
                    self._stops.append(Stop("arm", str(error)))
                await self._save(workspace)
            self._stops += [stop for stop in admission.stops if stop.cause in FOUND_AT_THE_END]
            if self.judged and decide(self._stops)[0] not in FAULTS:
                self.doing = "judging"
                self._judgement = await workspace.judge(self.folder)

    async def _save(self, workspace: Workspace) -> None:
        try:
            await workspace.save(self.folder)
        except TransferError as error:
            self._stops.append(Stop("arm", str(error)))
        except Fault as fault:
            self._stops.append(Stop("container", str(fault)))
            raise

    async def _converse(self, admission: Admission, workspace: Workspace) -> None:
        stages = self.prepared.task.stages
        async with contextlib.AsyncExitStack() as stack:
            for number, stage in enumerate(stages, 1):
                if stage.new_conversation:
                    await stack.aclose()
                try:
                    # Before the arm starts, since an outside agent reads the workspace as it does.
                    await workspace.begin_stage(number)
                except NoMoreStages:
                    return
                if number == 1 or stage.new_conversation:
                    surroundings = self._surroundings(admission, workspace, number)
                    conversation = await self._start(stack, workspace.container, surroundings)
                self.doing = f"stage {number}/{len(stages)}"
                timed = partial(self._timed, admission, workspace.container, stage.seconds)
                await timed(partial(conversation.prompt, stage.message))
                if stage.compact_after:
                    await timed(conversation.compact)

    def _surroundings(self, admission: Admission, workspace: Workspace, stage: int) -> Surroundings:
        """A later conversation has a folder of its own, or the arm would continue the first one's transcript."""
        folder = self.folder if stage == 1 else self.folder / f"{LATER_STAGE}{stage}"
        folder.mkdir(exist_ok=True)
        compacts = any(each.compact_after for each in self.prepared.task.stages)
        return Surroundings(_PatientShell(workspace.container, self.model.patience), admission.access, folder, compacts)

    async def _start(
        self, stack: contextlib.AsyncExitStack, container: Container, surroundings: Surroundings
    ) -> Conversation:
        seconds = START_SECONDS * self.model.patience
        try:
            async with asyncio.timeout(seconds):
                await stack.enter_async_context(placed(container, self.arm.files))
                return await stack.enter_async_context(self.arm.open(surroundings))
        except NotApplied:
            raise
        except (ArmError, TimeoutError) as error:
            reason = self.arm.redacted(str(error)) or f"it was not ready after {seconds} s"
            raise _Stopped(Stop("arm", f"the arm did not start: {reason}"[:400])) from error

    async def _timed(
        self, admission: Admission, container: Container, seconds: float | None, step: Callable[[], Awaitable[None]]
    ) -> None:
        """Run a step of the arm on the attempt's clock, which stands still while the provider makes it wait.

        `seconds` is the step's own time limit, in place of the task's.
        """
        limit = None if self.model.interactive else (seconds or self.prepared.task.seconds) * self.model.patience
        before = self._busy - self.account.waited if seconds else 0.0
        work, started = asyncio.ensure_future(step()), time.monotonic()
        try:
            # An outside agent may go on retrying a refused call, so the gateway's stop is watched too.
            while not (work.done() or admission.stops or container.breaches):
                used = self._busy + time.monotonic() - started - self.account.waited - before
                if limit is not None and used >= limit:
                    raise _Stopped(Stop("time", f"the time limit of {limit:.10g} s ran out"))
                await asyncio.wait([work], timeout=1 if limit is None else min(limit - used, 1))
        finally:
            self._busy += time.monotonic() - started
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)
        crash = None if work.cancelled() else work.exception()
        if isinstance(crash, Fault | OSError):
            raise crash
        if admission.stops:
            raise _Stopped(admission.stops[0])
        if container.breaches:
            raise _Stopped(Stop("arm", container.breaches[0]))
        if crash:
            reason = str(crash) if isinstance(crash, ArmError) else f"{type(crash).__name__}: {crash}"
            raise _Stopped(Stop("arm", f"the arm crashed: {self.arm.redacted(reason)}"[:400]))
