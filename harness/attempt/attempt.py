"""One attempt: an arm works through a task's stages in one container, and its deliverables are judged."""

import asyncio
import contextlib
import tempfile
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import IO

from arms.definition import Arm
from arms.protocols import ArmError, Conversation, ModelAccess, Process, Surroundings
from harness.errors import Fault
from harness.gateway.accounts import Account, Budget, Stop
from harness.gateway.endpoints import Model
from harness.gateway.server import Gateway
from harness.models.scripted import Scripted, Survey
from harness.models.simulated import LocalProvider, Player
from harness.sandbox.container import Container, Exit, TransferError
from harness.sandbox.programs import install_program
from harness.store.records import Result, save_result, summarise
from harness.tasks.kit.judge import Judges, Verdict
from harness.tasks.kit.staging import SEED, ReadyTask, Workspace
from reports.data.schema import AttemptKey, Caps

# Every arm gets these with the first message. The last two let a recorded solve be replayed.
GROUND_RULES = """\
You are in /workspace, where inputs/ is read-only. There is no network beyond loopback, and nothing can be installed. \
Wait on conditions, never on the clock, and keep process ids and ports in files rather than typing them."""
PATIENCE = 4
"""A script gets this many times every time limit, so that its result does not depend on how busy the machine is."""
START_SECONDS = 240
"""For an arm's programs to start, which is not on the attempt's clock."""


@dataclass(frozen=True)
class Bench:
    """What the attempts of a run share."""

    models: Mapping[str, Model]
    """By arm."""
    budget: Budget
    gateway: Gateway
    local: LocalProvider | None
    judges: Judges
    surveys: dict[tuple[str, str], Survey] = field(default_factory=dict)
    """By task, and by the host whose baseline was played."""
    surveying: dict[tuple[str, str], asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, models: Mapping[str, Model], caps: Caps) -> AsyncIterator["Bench"]:
        async with contextlib.AsyncExitStack() as stack:
            live = all(model.upstream for model in models.values())
            local = None if live else await stack.enter_async_context(LocalProvider.start())
            judges = await stack.enter_async_context(contextlib.aclosing(Judges()))
            yield cls(models, Budget(caps), await stack.enter_async_context(Gateway.start()), local, judges)


@dataclass(frozen=True)
class _PatientShell:
    container: Container

    async def run(self, command: str, output: IO[bytes], timeout: float) -> Exit:
        return await self.container.run(command, output, timeout * PATIENCE)

    async def spawn(self, command: str) -> Process:
        return await self.container.spawn(command)

    async def expose(self, host_port: int) -> int:
        return await self.container.expose(host_port)


class _Stopped(Exception):
    def __init__(self, stop: Stop) -> None:
        self.stop = stop


@dataclass
class Attempt:
    bench: Bench
    ready: ReadyTask
    arm: Arm
    key: AttemptKey
    folder: Path
    player: Player | None = None
    """Who plays the model, unless it is a live one."""
    doing: str = field(default="starting", init=False)
    account: Account | None = field(default=None, init=False)
    result: Result | None = field(default=None, init=False)
    _busy: float = field(default=0.0, init=False)
    _stop: Stop | None = field(default=None, init=False)

    @property
    def model(self) -> Model:
        return self.bench.models[self.arm.name]

    @property
    def _patience(self) -> int:
        return PATIENCE if self.model.kind == "scripted" else 1

    async def run(self) -> Result:
        """Whatever happens, cancellation included, the result is recorded with its spend."""
        self.folder.mkdir(parents=True)
        verdict: Verdict | None = None
        try:
            await self._adapt_script()
            await self._work()
            if self._stop and self._stop.outcome == "timeout" and self.account and self.account.stalled:
                self._stop = Stop("error", "the provider fell silent until the time limit had passed")
            if not self._stop or self._stop.outcome not in ("error", "interrupted"):
                self.doing = "judging"
                verdict = await self.bench.judges.judge(self.ready, self.folder / "deliverables", self._patience)
        except (Fault, OSError) as fault:
            # A failure that is already certain does not earn another try.
            self._stop = self._stop or Stop("error", str(fault))
        except BaseException as error:
            self._stop = Stop("interrupted", str(error) or "the harness stopped")
            raise
        finally:
            calls, waited = (self.account.calls, self.account.waited) if self.account else ([], 0.0)
            self.result = summarise(self.key, self._stop, verdict, calls, max(self._busy - waited, 0.0), waited)
            save_result(self.folder, self.result, self.ready.task.folder)
        return self.result

    async def _adapt_script(self) -> None:
        """Under another host, evidence is what that host's own baseline shows. It is played once, unbilled, to see."""
        script, baseline, bench = self.player, self.arm.own_baseline, self.bench
        if not isinstance(script, Scripted) or baseline is None:
            return
        script.finish = baseline.finish
        # A host times its commands itself.
        script.steps = [s.model_copy(update={"timeout": s.timeout and s.timeout * PATIENCE}) for s in script.steps]
        if not any(step.evidence for step in script.steps):
            return
        key, self.doing = (self.ready.task.name, baseline.instructions), "baseline"
        async with bench.surveying[key]:
            if key not in bench.surveys:
                survey = Survey(script.steps, script.finish)
                free = replace(bench, budget=Budget(Caps(attempt_usd=None, run_usd=None, attempt_tokens=None)))
                with tempfile.TemporaryDirectory() as scratch:
                    await Attempt(free, self.ready, baseline, self.key, Path(scratch), survey)._work()
                bench.surveys[key] = survey
        script.steps = bench.surveys[key].shown

    async def _work(self) -> None:
        fixture = await self.ready.fixture(SEED)
        program = await install_program(self.arm.needs, self.ready.sandbox.backend.platform)
        async with self._metered() as account, self.ready.workspace(fixture, program) as workspace:
            try:
                await self._converse(account, workspace)
            except _Stopped as stopped:
                self._stop = stopped.stop
            except TransferError as error:
                self._stop = Stop("fail", str(error))
            try:
                await workspace.collect(self.ready.task.settings.deliverables, self.folder / "deliverables")
            except TransferError as error:
                self._stop = self._stop or Stop("fail", str(error))
            except Fault:
                # It may have been the container, frozen, that used up the time.
                if self._stop and self._stop.outcome == "timeout":
                    self._stop = None
                raise

    @contextlib.asynccontextmanager
    async def _metered(self) -> AsyncIterator[Account]:
        bench = self.bench
        with contextlib.ExitStack() as stack:
            upstream = stack.enter_context(bench.local.seat(self.player)) if bench.local and self.player else None
            upstream = upstream or self.model.upstream
            assert upstream
            self.account = Account(self.key, self.model, upstream, bench.budget, self.folder)
            async with bench.gateway.admit(self.account):
                yield self.account

    async def _converse(self, account: Account, workspace: Workspace) -> None:
        task, model = self.ready.task, self.model
        access = ModelAccess(
            self.bench.gateway.url, account.token, model.api, model.provider, model.name, model.effort, model.window
        )
        shell = _PatientShell(workspace.container) if model.kind == "scripted" else workspace.container
        surroundings = Surroundings(shell, access, self.folder, any(s.compact_after for s in task.settings.stages))
        async with contextlib.AsyncExitStack() as stack:
            services = await stack.enter_async_context(self.ready.services(workspace))
            # A host reads the workspace as it starts.
            await workspace.advance(1)
            conversation = await self._start(stack, surroundings)
            for number, (stage, message) in enumerate(zip(task.settings.stages, task.messages, strict=True), 1):
                self.doing = f"stage {number}/{len(task.messages)}"
                await workspace.advance(number)
                await services.start(number, self._patience)
                text = f"{message}\n\n{GROUND_RULES}" if number == 1 else message
                await self._timed(account, partial(conversation.prompt, text))
                if stage.compact_after:
                    await self._timed(account, conversation.compact)

    async def _start(self, stack: contextlib.AsyncExitStack, surroundings: Surroundings) -> Conversation:
        seconds = START_SECONDS * self._patience
        try:
            async with asyncio.timeout(seconds):
                return await stack.enter_async_context(self.arm.open(surroundings))
        except (ArmError, TimeoutError) as error:
            reason = str(error) or f"it was not ready after {seconds} s"
            raise _Stopped(Stop("fail", f"the arm did not start: {reason}"[:400])) from error

    async def _timed(self, account: Account, step: Callable[[], Awaitable[None]]) -> None:
        """Run a step of the arm on the attempt's clock, which stands still while the provider makes it wait."""
        limit = None if self.model.kind == "manual" else self.ready.task.seconds * self._patience
        work, started = asyncio.ensure_future(step()), time.monotonic()
        try:
            # Another's agent may retry a refused call for as long as it is let.
            while not work.done() and not account.stop:
                left = None if limit is None else limit + account.waited - self._busy - (time.monotonic() - started)
                if left is not None and left <= 0:
                    raise _Stopped(Stop("timeout", f"the time limit of {limit} s ran out"))
                await asyncio.wait([work], timeout=min(left or 1, 1))
        finally:
            self._busy += time.monotonic() - started
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)
        crash = None if work.cancelled() else work.exception()
        if isinstance(crash, Fault | OSError):
            raise crash
        if account.stop or crash:
            reason = str(crash) if isinstance(crash, ArmError) else f"{type(crash).__name__}: {crash}"
            raise _Stopped(account.stop or Stop("fail", f"the arm crashed: {reason}"[:400]))
