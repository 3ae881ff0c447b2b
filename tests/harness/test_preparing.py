"""Tasks are prepared several at a time, with the same result as one by one."""

import asyncio

import pytest

from harness.errors import BadInput, Fault
from harness.run.preparing import prepare_tasks
from harness.tasks.protocol import Unfit


class Slow:
    """A task, and the same task prepared. Verifying it takes some turns of the event loop."""

    def __init__(self, folder, busy, turns, error=None, alone=False):
        self.task, self.folder, self.name, self.verifies_alone = self, folder, folder.name, alone
        self.busy, self.turns, self.error, self.most_busy = busy, turns, error, 0

    async def prepare(self, context):
        return self

    async def verify(self):
        self.busy.add(self)
        try:
            for _ in range(self.turns):
                await asyncio.sleep(0)
                self.most_busy = max(self.most_busy, len(self.busy))
        finally:
            self.busy.remove(self)
        if self.error:
            raise self.error


async def test_tasks_keep_their_order_and_timed_ones_are_verified_alone(tmp_path):
    busy = set()
    kinds = [(9, None, True), (9,), (1,), (2, Unfit("no")), (2,), (3, Unfit("slow"), True)]
    tasks = [Slow(tmp_path / name, busy, *kind) for name, kind in zip("abcdef", kinds, strict=True)]
    ready, unfit = await prepare_tasks(tasks, None, 2)
    assert ([each.name for each in ready], unfit) == (list("abce"), {"d": "no", "f": "slow"})
    assert [task.most_busy for task in tasks] == [1, 2, 2, 2, 2, 1]


async def test_the_first_task_gives_the_error_and_the_rest_are_stopped(tmp_path):
    busy = set()
    kinds = [(9, Fault("first")), (1, Fault("second")), (10**9,)]
    tasks = [Slow(tmp_path / name, busy, *kind) for name, kind in zip("abc", kinds, strict=True)]
    with pytest.raises(BadInput, match="first"):
        await prepare_tasks(tasks, None, 3)
    assert not busy
