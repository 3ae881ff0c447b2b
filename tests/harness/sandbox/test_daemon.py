"""Connecting to a daemon and importing the runtime, against a mock of its API."""

import asyncio
import json
import sys
import tempfile

import pytest
from aiohttp import web

from harness.errors import BadInput
from harness.sandbox import choose
from harness.sandbox.choose import PLATFORMS, open_sandbox
from harness.sandbox.docker import Docker
from harness.sandbox.spec import Root

ADOPT = """
import asyncio, sys
from harness.sandbox.choose import PLATFORMS
from harness.sandbox.docker import Docker
from harness.sandbox.spec import Root

async def main():
    await (await Docker.connect(PLATFORMS)).adopt(Root("digest", sys.argv[1]))

asyncio.run(main())
"""


class Daemon:
    def __init__(self):
        self.answers = {
            "version": {"ApiVersion": "1.41", "Components": [{"Name": "Podman Engine"}]},
            "info": {"Architecture": "amd64"},
            "containers/json": [],
            "images/json": [],
            "images/one/json": {"Id": "one"},
        }
        self.imports = 0
        self.looks = 0
        self.awaited_looks = 0

    async def answer(self, request):
        path = request.path.removeprefix("/v1.41").lstrip("/")
        self.looks += path == "images/json"
        if path == "images/create":
            await request.read()
            self.imports += 1
            # The import lasts until every client has found the image missing.
            while self.looks < self.awaited_looks and self.imports == 1:
                await asyncio.sleep(0.01)
            self.answers["images/json"] = [{"Id": "one"}]
            return web.json_response({})
        if path in self.answers:
            return web.json_response(text=json.dumps(self.answers[path]))
        return web.json_response({"message": f"{path} is out of order"}, status=500)


@pytest.fixture
async def daemon(monkeypatch):
    mock, app = Daemon(), web.Application()
    app.router.add_route("*", "/{path:.*}", mock.answer)
    runner = web.AppRunner(app, shutdown_timeout=0)
    await runner.setup()
    # A socket's path has to be short.
    with tempfile.TemporaryDirectory() as folder:
        await web.UnixSite(runner, f"{folder}/sock").start()
        monkeypatch.setenv("DOCKER_HOST", f"unix://{folder}/sock")
        yield mock
        await runner.cleanup()


@pytest.mark.parametrize(
    ("architecture", "platform"),
    [("amd64", "linux-64"), ("x86_64", "linux-64"), ("arm64", "linux-aarch64"), ("aarch64", "linux-aarch64")],
)
async def test_an_architecture_is_known_by_either_name(daemon, architecture, platform):
    daemon.answers["info"] = {"Architecture": architecture}
    assert (await Docker.connect(PLATFORMS)).platform == platform


@pytest.mark.parametrize("broken", ["version", "info", "containers/json", "s390x"])
async def test_a_daemon_that_answers_is_not_called_absent(daemon, monkeypatch, broken):
    if daemon.answers.pop(broken, None) is None:
        daemon.answers["info"] = {"Architecture": broken}
    monkeypatch.setattr(choose.platform, "machine", lambda: "a machine without bubblewrap")
    for choice in ("docker", "auto"):
        with pytest.raises(BadInput, match=f"^Docker cannot be used .*{broken}"):
            await open_sandbox(choice)


async def test_auto_passes_over_a_podman_that_cannot_start_a_container(sandbox, daemon):
    if sandbox.backend.name != "bubblewrap":
        pytest.skip("there is no bubblewrap to fall back on")
    daemon.answers["info"] = {"Architecture": choose.platform.machine()}
    daemon.answers["images/json"] = [{"Id": "one"}]
    assert (await open_sandbox("auto")).backend.name == "bubblewrap"


async def test_the_runtime_is_imported_once_within_a_process_and_across_them(daemon, tmp_path):
    (runtime := tmp_path / "runtime").mkdir()
    # The four clients, and the importer once more under the lock.
    daemon.awaited_looks = 5
    docker = await Docker.connect(PLATFORMS)
    others = [await asyncio.create_subprocess_exec(sys.executable, "-c", ADOPT, runtime) for _ in range(2)]
    async with asyncio.timeout(60):
        await asyncio.gather(*(docker.adopt(Root("digest", str(runtime))) for _ in range(2)))
        assert [await other.wait() for other in others] == [0, 0]
    assert daemon.imports == 1
