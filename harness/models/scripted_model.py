"""`--model scripted`: plays each task's walkthrough, adapted to the agent that the arm runs."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence

from arms.definition import Arm
from harness.errors import Fault
from harness.gateway.endpoints import Endpoint
from harness.models.protocol import Caller, Model
from harness.models.scripted import Rehearsal, Scripted
from harness.models.simulated import Player, SimulatedModel, SinglePlayerModel
from harness.models.walkthrough import Step
from harness.store.records import Result
from harness.tasks.protocol import PreparedTask

Rehearse = Callable[[PreparedTask, Arm, Model], Awaitable[Result]]
"""Runs an attempt that is neither stored nor billed."""


class ScriptedModel(SimulatedModel):
    def __init__(self, endpoint: Endpoint, scripts: Mapping[str, Sequence[Step]], rehearse: Rehearse) -> None:
        """`scripts` holds each task's steps, by its name."""
        super().__init__(endpoint)
        self._scripts = scripts
        self._rehearse = rehearse
        self._rehearsed: dict[tuple[str, str], Sequence[Step]] = {}
        self._locks: dict[tuple[str, str], asyncio.Lock] = defaultdict(asyncio.Lock)

    async def player(self, caller: Caller) -> Player:
        steps, baseline = self._scripts[caller.key.task], caller.arm.own_baseline
        if baseline is None:
            return Scripted(steps)
        # An outside agent times its commands itself.
        steps = [step.model_copy(update={"timeout": step.timeout and step.timeout * self.patience}) for step in steps]
        if any(step.evidence for step in steps):
            steps = await self._as_shown_by(baseline, caller.task, steps)
        return Scripted(steps, baseline.finish)

    async def _as_shown_by(self, baseline: Arm, task: PreparedTask, steps: Sequence[Step]) -> Sequence[Step]:
        """An outside agent cuts output in its own way. Only evidence that it shows unaided is held against an arm."""
        key = task.task.name, baseline.instructions
        async with self._locks[key]:
            if key not in self._rehearsed:
                rehearsal = Rehearsal(steps, baseline.finish)
                result = await self._rehearse(task, baseline, SinglePlayerModel(self.endpoint, rehearsal))
                if result.attempt.outcome == "error":
                    raise Fault(result.why)
                self._rehearsed[key] = rehearsal.shown
        return self._rehearsed[key]
