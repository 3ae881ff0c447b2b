"""Judges deliverables on hidden fixtures.

The checks run in one container and the deliverables in others, so the checks are out of the deliverables' reach.
The kit asks for what it needs as lines of JSON; `Cases` answers.
"""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from harness.errors import Fault
from harness.sandbox.container import Container
from harness.sandbox.stream import Channel
from harness.tasks.judgement import Judgement
from harness.tasks.kit.cases import Cases
from harness.tasks.kit.staging import RUN_KIT, ReadyTask, last_line
from harness.tasks.protocol import SEED

JUDGE_SECONDS = 1800
MOST_IDLE = 6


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


class _Judge:
    """A container with a task's checks. The kit runs them in a new process for each judgement."""

    def __init__(self, ready: ReadyTask, container: Container, channel: Channel) -> None:
        self.ready = ready
        self.container = container
        self.as_new = True
        self._channel = channel
        self._lines = _lines(channel)

    @classmethod
    @contextlib.asynccontextmanager
    async def start(cls, ready: ReadyTask) -> AsyncIterator["_Judge"]:
        async with ready.own_container() as container:
            yield cls(ready, container, await container.spawn(f"exec env {RUN_KIT} judge 2>/tmp/log"))

    async def judge(
        self, deliverables: Path, seed: int, only: Sequence[str], blind: bool, patience: int = 1
    ) -> Judgement:
        source, loop = self.ready.task.folder / "checks.py", asyncio.get_running_loop()
        cases, judgement, self.as_new = Cases(self.ready, deliverables, self.container, seed, blind), None, False
        seconds = JUDGE_SECONDS * patience
        try:
            async with cases.stack, asyncio.timeout(seconds) as clock:
                await self._say({"only": list(only), "patience": patience})
                async for line in self._lines:
                    request = json.loads(line)
                    if request["op"] == "ended":
                        self.as_new = bool(judgement and request["as_new"] and not cases.linked)
                        break
                    if judgement:
                        # A thread that the checks left is still asking.
                        break
                    if request["op"] == "verdict":
                        judgement = Judgement.model_validate(request)
                        await self._say({})
                        continue
                    # Deliverables have timeouts of their own, and must not turn their hanging into our fault.
                    left = (clock.when() or 0) - loop.time()
                    clock.reschedule(None)
                    answer = await cases.answer(**request)
                    clock.reschedule(loop.time() + left)
                    await self._say(answer)
        except TimeoutError:
            raise Fault(f"{source} took more than {seconds} s") from None
        if judgement is None:
            raise Fault(f"{source} failed: {last_line((await self.container.capture('tail /tmp/log'))[1])}")
        return judgement

    async def _say(self, value: object) -> None:
        await self._channel.write(json.dumps(value).encode() + b"\n")


class Judges:
    """Keeps a judge's container for the task's next attempt, if the checks left no file, process or port in it."""

    def __init__(self) -> None:
        self._idle: list[tuple[_Judge, contextlib.AsyncExitStack]] = []

    async def judge(self, ready: ReadyTask, deliverables: Path, patience: int = 1) -> Judgement:
        """Every time limit of the judge and the kit is multiplied by `patience`."""
        kept = next((each for each in self._idle if each[0].ready is ready and each[0].container.alive), None)
        if kept:
            self._idle.remove(kept)
        stack = kept[1] if kept else contextlib.AsyncExitStack()
        async with stack:
            chosen = kept[0] if kept else await stack.enter_async_context(_Judge.start(ready))
            judgement = await chosen.judge(deliverables, SEED, (), blind=False, patience=patience)
            if chosen.as_new:
                self._idle.append((chosen, stack.pop_all()))
        if len(self._idle) > MOST_IDLE:
            await _discard(self._idle.pop(0)[1])
        return judgement

    async def aclose(self) -> None:
        idle, self._idle = self._idle, []
        await asyncio.gather(*(_discard(stack) for _, stack in idle))


async def _discard(stack: contextlib.AsyncExitStack) -> None:
    """If the engine cannot remove an idle container, it has died with it, and no attempt is the worse."""
    with contextlib.suppress(Fault):
        await stack.aclose()


async def judge(
    ready: ReadyTask, deliverables: Path, seed: int = SEED, only: Sequence[str] = (), blind: bool = False
) -> Judgement:
    """Run the task's checks, or `only` some, in a container that is not kept.

    With `blind`, the deliverables get the visible fixture in place of the hidden one. They then give the visible
    answers, exactly as a solution that had copied them would.
    """
    async with _Judge.start(ready) as started:
        return await started.judge(deliverables, seed, only, blind)
