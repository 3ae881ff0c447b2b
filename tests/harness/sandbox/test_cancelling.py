import asyncio
import time

from harness.sandbox.spec import Spec


async def test_a_container_that_is_cancelled_as_it_starts_ends(sandbox):
    async def use():
        async with sandbox.start(Spec(sandbox.base)):
            await asyncio.Event().wait()

    for moment in range(24):
        work = asyncio.create_task(use())
        for _ in range(1 + moment % 2):
            await asyncio.sleep(0)
        # Holds up the loop, so that the cancellation meets bubblewrap at each point of its start.
        time.sleep(moment / 4000)
        work.cancel()
        await asyncio.wait([work], timeout=60)
        assert work.cancelled()
