import asyncio
import contextlib

import pytest

from harness.errors import BadInput
from harness.sandbox.choose import open_sandbox
from harness.tasks.protocol import TaskContext
from tests.agent_cli import AgentCli


def opened(name):
    try:
        return asyncio.run(open_sandbox(name))
    except BadInput as reason:
        pytest.skip(f"{name} is not available: {reason}")


@pytest.fixture(scope="session", params=["bubblewrap", "docker"])
def backend(request):
    """Each back end in turn."""
    return opened(request.param)


@pytest.fixture(scope="session")
def docker():
    return opened("docker")


@pytest.fixture(scope="session")
def sandbox():
    """The quicker back end, if it works here. With neither, the tests fail rather than skip."""
    try:
        return asyncio.run(open_sandbox("bubblewrap"))
    except BadInput:
        return asyncio.run(open_sandbox("docker"))


@pytest.fixture
async def context(sandbox):
    async with contextlib.aclosing(TaskContext(sandbox)) as context:
        yield context


@pytest.fixture
def cli(sandbox, tmp_path):
    return AgentCli(tmp_path, sandbox.backend.name)
