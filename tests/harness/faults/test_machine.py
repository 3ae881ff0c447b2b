"""Faults of the machine: sleep, a Docker daemon that dies, and a full disk."""

import asyncio
import contextlib
import json
import os
import shlex
import signal
import sys
from pathlib import Path

import pytest

from harness.run.workers import ASLEEP_SECONDS
from tests.harness.faults.rig import CALL_USD, SOLVES, containers_of, eventually
from tests.provider import Say, provider, run
from tests.support import SOLVE, attempt, finish, live_model, make_task

pytestmark = pytest.mark.slow


async def test_an_attempt_that_the_machine_slept_through_runs_again(rig):
    rig.task("before", SOLVES, toml="time_limit_seconds = 25\n")

    def fall_asleep(body):
        if len(rig.served.requests) == 3:
            process.send_signal(signal.SIGSTOP)
            asyncio.get_running_loop().call_later(ASLEEP_SECONDS + 0.1, process.send_signal, signal.SIGCONT)
        return SOLVES

    # The sleep outlasts the time limit, and must not pass for a timeout.
    rig.task("during", fall_asleep, toml="time_limit_seconds = 25\n")
    process = await rig.start(*rig.words(concurrency=1))
    ran = await finish(process)
    assert (ran.status, ran.err) == (0, "")
    assert rig.outcomes() == {"before": ["pass"], "during": ["interrupted", "pass"]}
    assert "the machine slept for" in rig.table().error[1]
    assert len(rig.table("calls")) == len(rig.served.requests)
    assert json.loads((rig.out / "run.json").read_text())["worst_loop_lag"] < ASLEEP_SECONDS


class Relay:
    """Stands in front of the Docker daemon's socket, so that it can die for one client only."""

    def __init__(self, path, daemon):
        self.path, self.daemon, self.ends = path, daemon, []

    async def open(self):
        self.server = await asyncio.start_unix_server(self.serve, self.path)

    def die(self):
        self.server.close()
        for end in self.ends:
            end.transport.abort()

    async def serve(self, reader, writer):
        self.ends.append(writer)
        answers, asks = await asyncio.open_unix_connection(self.daemon)
        self.ends.append(asks)
        await asyncio.gather(self.copy(reader, asks), self.copy(answers, writer))

    async def copy(self, source, sink):
        with contextlib.closing(sink), contextlib.suppress(OSError):
            while data := await source.read(65536):
                sink.write(data)
                await sink.drain()


async def test_a_docker_daemon_that_dies_pauses_the_run_and_nothing_more_is_paid(rig, docker, tmp_path_factory):
    address = os.environ.get("DOCKER_HOST", "unix:///var/run/docker.sock")
    if not address.startswith("unix://"):
        pytest.skip("the daemon is not on a local socket")
    relay, rig.sandbox = Relay(tmp_path_factory.mktemp("r") / "s", address.removeprefix("unix://")), "docker"

    def die_once(body):
        if len(rig.served.requests) == 3:
            relay.die()
        return run("true")

    rig.task("a", SOLVES)
    for name in "bcde":
        rig.task(name, die_once, SOLVES)
    await relay.open()
    ran = await finish(await rig.start(*rig.words(concurrency=1), DOCKER_HOST=f"unix://{relay.path}"))
    assert (ran.status, ran.err, len(rig.served.requests)) == (3, "", 3)
    assert "8 attempts in a row ended in a fault: Docker" in ran.out
    errors = {"b": ["error"] * 3, "c": ["error"] * 3, "d": ["error"] * 2}
    assert rig.outcomes() == {"a": ["pass"]} | errors
    assert rig.table().cost_usd.sum() == pytest.approx(3 * CALL_USD)

    ran = await finish(await rig.start("run", "--resume", rig.out, DOCKER_HOST=f"unix://{relay.path}"))
    assert (ran.status, "no Docker daemon answers" in ran.err) == (2, True)
    assert await rig.resume()
    assert rig.outcomes() == {name: [*errors.get(name, []), "pass"] for name in "abcde"}
    await eventually(lambda: not containers_of(docker, *rig.started))


@contextlib.asynccontextmanager
async def small_disk(sandbox, folder):
    """Yields a way to run commands in a container that is the host, but for 32 MiB of disk at `folder`."""
    if sandbox.backend.name != "bubblewrap":
        pytest.skip("the small disk is mounted by bubblewrap")
    folder.mkdir()
    bwrap, pipe = Path(sandbox.base.location, "usr/bin/bwrap"), asyncio.subprocess.PIPE
    mounts = ["--dev-bind", "/", "/", "--size", str(32 << 20), "--tmpfs", folder]
    shell = await asyncio.create_subprocess_exec(bwrap, "--die-with-parent", *mounts, "sh", stdin=pipe, stdout=pipe)
    names = (folder.with_name(f"said-{number}") for number in range(100))

    async def inside(command):
        said = next(names)
        status = said.with_suffix(".status")
        shell.stdin.write(f"({command} >{said} 2>&1; echo $? >{status}) &\n".encode())
        await eventually(lambda: status.exists() and status.read_text())
        return int(status.read_text()), said.read_text()

    try:
        yield inside
    finally:
        shell.kill()
        await shell.wait()


@pytest.mark.parametrize("filler", ["33M", "20M"], ids=["full", "nearly full"])
async def test_a_full_disk_stops_the_run_and_fails_no_arm(rig, sandbox, filler):
    disk, release = rig.folder / "disk", asyncio.Event()
    rig.task("a", SOLVES)
    rig.task("b", run("seq 9000", wait_for=release), run(SOLVE), Say("Done."))
    rig.task("c", SOLVES)
    pcbench = f"{shlex.quote(sys.executable)} -m harness"
    words = shlex.join(rig.words(arms="vanilla,context", concurrency=2, out=disk / "run"))
    async with small_disk(sandbox, disk) as inside:
        running = asyncio.create_task(inside(f"{pcbench} {words}"))
        await eventually(lambda: len(rig.served.requests) == 6 or running.done())
        await inside(f"dd if=/dev/zero of={disk}/filler bs={filler} count=1")
        release.set()
        status, said = await running
        assert (status, "Traceback" in said) == (3, False), said
        assert ("No space left" if filler == "33M" else "less than 16 MiB free") in said
        assert said.endswith(f"pcbench run --resume {disk}/run\n")
        await inside(f"rm {disk}/filler")
        status, said = await inside(f"{pcbench} run --resume {disk}/run")
        assert status == 0, said
        await inside(f"cp -r {disk}/run {rig.out}")
    attempts = rig.table()
    assert list(attempts.outcome[~attempts.outcome.isin(["error", "interrupted"])]) == ["pass"] * 6
    assert rig.outcomes()["a"] == ["pass"] * 2
    assert len(rig.table("calls")) == len(rig.served.requests)


async def test_a_frozen_container_is_an_error_and_not_the_arms_timeout(docker, tmp_path, monkeypatch):
    monkeypatch.setattr("harness.sandbox.container.ANSWER_SECONDS", 0.5)
    api = docker.backend.client.api

    def freeze(body):
        [container] = api.containers(filters={"label": f"pcbench={os.getpid()}"})
        api.pause(container["Id"])
        return SOLVES

    async with provider(freeze) as served:
        task = make_task(tmp_path / "echo", "time_limit_seconds = 5\n")
        row = (await attempt(docker, task, live_model(served))).attempt
    assert (row.outcome, row.error, row.model_calls) == ("error", "the container has stopped answering", 1)
    assert not api.containers(all=True, filters={"label": f"pcbench={os.getpid()}"})
