import contextlib

import pytest

from tests.harness.faults.rig import Rig
from tests.provider import provider


@pytest.fixture
async def rig(sandbox, tmp_path):
    made = Rig(tmp_path, sandbox.backend.name)
    async with provider(made.reply) as made.served:
        yield made
    for process in made.started:
        with contextlib.suppress(ProcessLookupError):
            process.kill()
        await process.wait()
