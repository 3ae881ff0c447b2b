"""Prepares and verifies a run's tasks, so that a mistake in a user's own task shows before money is spent on it."""

import asyncio
from collections.abc import Sequence

from harness.errors import BadInput, Fault
from harness.tasks.find import is_built_in
from harness.tasks.protocol import PreparedTask, Task, TaskContext, Unfit


async def prepare_tasks(
    tasks: Sequence[Task], context: TaskContext, at_once: int
) -> tuple[list[PreparedTask], dict[str, str]]:
    """Those that are ready, in order, and why each of the others is unfit. Of several errors, the first task's wins."""
    slots = asyncio.Semaphore(at_once)
    ready: list[PreparedTask] = []
    unfit: dict[str, str] = {}

    async def prepare(task: Task) -> PreparedTask:
        async with slots:
            prepared = await task.prepare(context)
            if not prepared.verifies_alone:
                await _verify(prepared)
            return prepared

    works = [asyncio.create_task(prepare(task)) for task in tasks]
    try:
        for task, work in zip(tasks, works, strict=True):
            try:
                # Shielded, so that Ctrl-C cancels all of them at once, below.
                ready.append(await asyncio.shield(work))
            except Unfit as reason:
                unfit[task.name] = str(reason)
    finally:
        for work in works:
            work.cancel()
        await asyncio.gather(*works, return_exceptions=True)
    for prepared in ready:
        if prepared.verifies_alone:
            try:
                await _verify(prepared)
            except Unfit as reason:
                unfit[prepared.task.name] = str(reason)
    return [prepared for prepared in ready if prepared.task.name not in unfit], dict(sorted(unfit.items()))


async def _verify(prepared: PreparedTask) -> None:
    if not is_built_in(prepared.task):
        try:
            await prepared.verify()
        except Fault as fault:
            raise BadInput(str(fault)) from fault
