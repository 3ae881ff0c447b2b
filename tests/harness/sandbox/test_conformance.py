"""What every back end must do."""

import asyncio
import contextlib
import os
import socket
import subprocess
import sys
import uuid
from io import BytesIO
from pathlib import Path

import pytest

from harness.errors import Fault
from harness.sandbox.container import TransferError
from harness.sandbox.files import download, link_into, mountable_folder, upload
from harness.sandbox.spec import MIB, Limits, Spec
from tests.support import until

SMALL = Limits(memory=200 * MIB, processes=24, disk=8 * MIB)
SERVER = "python -m http.server 8123 --bind 127.0.0.1 >/dev/null 2>&1 &"


@pytest.fixture
async def container(backend):
    async with backend.start(Spec(backend.base, limits=SMALL)) as started:
        yield started


async def said(container, command):
    ended, text = await container.capture(command)
    assert ended.status == 0, text
    return text.strip()


def on_host(marker):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            found += [path] * path.read_bytes().startswith(marker.encode())
    return found


async def test_it_runs_python_312_as_an_ordinary_user_without_a_package_manager(container):
    assert (await said(container, "python --version")).startswith("Python 3.12.")
    assert await said(container, "id -u; pwd") == "1000\n/workspace"
    privileges = await said(container, "awk '/^(CapEff|CapPrm|NoNewPrivs)/ {print $2}' /proc/self/status")
    assert privileges.split() == ["0" * 16, "0" * 16, "1"]
    ended, _ = await container.capture("python -m pip -V || python -m ensurepip --version || which conda apt-get")
    assert ended.status != 0
    assert await said(container, "python -c 'import sqlite3, zoneinfo; print(zoneinfo.ZoneInfo(\"Asia/Tokyo\"))'")


async def test_there_is_no_network_but_its_own_loopback(container):
    up = "import socket; print(*(name for _, name in socket.if_nameindex()))"
    assert await said(container, f"python -c '{up}'") == "lo"
    assert await said(container, "python -c 'import socket; print(socket.gethostbyname(\"localhost\"))'") == "127.0.0.1"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        ended, text = await container.capture(f"exec 5<>/dev/tcp/127.0.0.1/{listener.getsockname()[1]}")
    assert ended.status != 0
    assert "refused" in text


async def test_no_host_file_or_variable_is_inside(backend, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-host-secret")
    (tmp_path / "secret").touch()
    async with backend.start(Spec(backend.base)) as container:
        _, everything = await container.capture("env; cat /proc/*/environ /proc/*/cmdline")
        assert "sk-host-secret" not in everything
        for path in (tmp_path, Path(__file__), "/home", "/root", "/var", "/run"):
            assert (await container.capture(f"test -e '{path}'"))[0].status == 1


async def test_inputs_and_the_runtime_are_read_only_and_later_inputs_appear(backend):
    with mountable_folder() as inputs:
        async with backend.start(Spec(backend.base, {"/workspace/inputs": inputs})) as container:
            assert await said(container, "ls inputs") == ""
            (inputs.parent / "stage").mkdir()
            (inputs.parent / "stage/first").write_text("1")
            (inputs.parent / "stage/first").chmod(0o666)
            link_into(inputs.parent / "stage", inputs)
            for command in (
                "echo 2 > inputs/first",
                "rm inputs/first",
                "touch inputs/b",
                "mv inputs x",
                "touch /usr/b",
            ):
                assert (await container.capture(command))[0].status != 0, command
            assert await said(container, "cat inputs/first") == "1"


async def test_background_processes_survive_between_calls(container):
    # It keeps the call's output open, and writes to it after the call has ended.
    await said(container, "(until [ -e go ]; do sleep .02; done; seq 100000; touch went) &")
    await said(container, "touch go; until [ -e went ]; do sleep .02; done")


async def test_a_timeout_kills_the_whole_tree_and_nothing_else(container):
    await said(container, "sleep 601 &")
    await said(container, 'echo \'import os; os.setsid(); os.execlp("sleep", "sleep", "602")\' > daemon.py')
    escapes = "(python daemon.py &); until pgrep -f 'sleep 602' >/dev/null; do sleep .02; done; "
    escapes += "nohup sleep 603 >/dev/null & trap '' TERM; echo begun; sleep 604"
    ended, text = await container.capture(escapes, timeout=3)
    assert (ended.killed_for, text) == ("time", "begun\n")
    await said(container, "while pgrep -f 'sleep 60[234]'; do sleep .02; done; pgrep -f 'sleep 601'")


async def test_status_binary_output_input_and_a_huge_command(container):
    everything, output = bytes(range(256)) * 8192, BytesIO()
    ended = await container.run(f"#{'x' * 500_000}\ncat; exit 7", output, 60, stdin=BytesIO(everything))
    assert (ended.status, ended.killed_for) == (7, None)
    assert output.getvalue() == everything
    assert (await container.capture("kill -9 $$"))[0].status == 137


async def test_endless_output_is_stopped_at_the_limit(container):
    output = BytesIO()
    ended = await container.run("yes", output, 60, most_output=3 * MIB)
    assert (ended.killed_for, len(output.getvalue())) == ("output", 3 * MIB)
    assert await said(container, "echo well") == "well"


async def test_the_process_limit_binds(container):
    forks = """
import os, time
count = 0
try:
    while count < 100:
        if not os.fork():
            time.sleep(30)
            os._exit(0)
        count += 1
except OSError:
    print(count)
"""
    assert 10 < int(await said(container, f"python -c '{forks}'")) < SMALL.processes
    await container.kill_all()
    assert await said(container, "pgrep -cx python || true") == "0"


async def test_the_memory_limit_binds_for_one_process_and_for_many(container):
    assert "MemoryError" in (await container.capture("python -c 'bytes(300 * 2**20)'"))[1]
    hog = """python -c 'import time; held = b"x" * 90 * 2**20; time.sleep(50)'"""
    assert (await container.capture(f"{hog} & {hog} & {hog} & wait -n"))[0].status == 137


@pytest.mark.parametrize("place", ["/workspace", "/tmp", "/dev/shm", "/dev", "/"])
async def test_the_disk_limit_binds_everywhere(container, place):
    ended, text = await container.capture(f"head -c 80M /dev/zero > {place}/fill")
    assert ended.status != 0
    assert any(reason in text for reason in ("No space left", "Read-only", "Permission denied"))


async def test_commands_cannot_end_the_supervisor_or_write_to_its_stream(container):
    await container.capture("kill -9 1; kill -INT 1; kill -TERM 1; kill -9 -1; pkill python")
    assert (await container.capture("echo forged > /proc/1/fd/1"))[0].status != 0
    assert await said(container, "echo well") == "well"


async def test_only_regular_files_are_copied_out(container, tmp_path):
    await said(container, "mkdir -p d/e; echo 1 > d/e/a; ln d/e/a d/hard; ln -s /etc/passwd d/link; mkfifo d/pipe")
    await said(container, "chmod 4777 d/e/a; ln -s / top; echo 2 > undeclared")
    await download(container, ["d", "top", "absent"], tmp_path, MIB)
    assert {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*")} == {"d", "d/e", "d/e/a", "d/hard"}
    assert (tmp_path / "d/e/a").stat().st_mode & 0o7777 == 0o755
    await said(container, "truncate -s 1T d/sparse")
    with pytest.raises(TransferError, match="more than 1 MiB"):
        await download(container, ["d"], tmp_path, MIB)


async def test_files_are_copied_in(container, tmp_path):
    (tmp_path / "a b/é").mkdir(parents=True)
    (tmp_path / "a b/é/$x").write_text("kept")
    (tmp_path / "skipped").touch()
    await upload(container, tmp_path, skip=["skipped"])
    assert await said(container, "echo more >> 'a b/é/$x'; cat 'a b/é/$x'; ls") == "keptmore\na b"


async def test_a_port_is_forwarded_between_containers(backend, container):
    async with backend.start(Spec(backend.base)) as server:
        digest = await said(server, f"head -c 5M /dev/urandom | tee big | md5sum; {SERVER}")
        while not await server.listening(8123):
            await asyncio.sleep(0.05)
        port = await container.forward(0, server, 8123)
        get = (
            f"import sys, urllib.request as u; sys.stdout.buffer.write(u.urlopen('http://127.0.0.1:{port}/big').read())"
        )
        assert await said(container, f'python -c "{get}" | md5sum') == digest
    assert (await container.capture(f'python -c "{get}"'))[0].status == 1


@pytest.mark.skipif(sys.platform != "linux", reason="looks for the container's processes on the host")
@pytest.mark.parametrize("how", ["leaving", "kill -9"])
async def test_nothing_outlives_the_harness(backend, how):
    marker = f"marker-{uuid.uuid4().hex}"
    harness = f"""
import asyncio, sys
from harness.sandbox.choose import open_sandbox
from harness.sandbox.spec import Spec
async def main():
    sandbox = await open_sandbox("{backend.backend.name}")
    async with sandbox.start(Spec(sandbox.base)) as container:
        await container.capture("exec -a {marker} sleep 600 &")
        await asyncio.to_thread(sys.stdin.read)
asyncio.run(main())
"""
    with subprocess.Popen([sys.executable, "-c", harness], stdin=subprocess.PIPE) as process:
        await until(lambda: on_host(marker))
        if how == "kill -9":
            process.kill()
    await until(lambda: not on_host(marker))
    if backend.backend.name == "docker":
        client = backend.backend.client
        await until(lambda: not client.api.containers(all=True, filters={"label": f"pcbench={process.pid}"}))


@pytest.mark.skipif(sys.platform != "linux", reason="looks for the container's processes on the host")
async def test_a_container_that_dies_is_a_fault_and_not_a_result(container):
    marker = f"marker-{uuid.uuid4().hex}"
    running = asyncio.create_task(container.capture(f"exec -a {marker} sleep 600"))
    await until(lambda: on_host(marker))
    supervisor = int(on_host(marker)[0].with_name("stat").read_text().rpartition(")")[2].split()[1])
    try:
        os.kill(supervisor, 9)
    except PermissionError:
        running.cancel()
        pytest.skip("the container runs as another user")
    with pytest.raises(Fault, match="stopped"):
        await running
    with pytest.raises(Fault, match="stopped"):
        await container.capture("true")


async def test_a_process_that_is_left_running_answers_line_by_line(container):
    with contextlib.closing(
        await container.spawn('while read -r line; do echo "<$line>"; [ $line = b ] && exit 7; done')
    ) as process:
        for line in (b"a", b"b"):
            await process.write(line + b"\n")
            assert await process.read() == b"<%s>\n" % line
        assert (await process.read(), process.status) == (b"", 7)


async def test_a_port_of_the_host_appears_only_where_it_is_exposed(container):
    async def count(reader, writer):
        writer.write(b"%d" % len(await reader.read()))
        writer.close()

    ask = "import socket; s = socket.create_connection(('127.0.0.1', %d)); s.sendall(b'x' * 3_000_000); s.shutdown(1)"
    async with await asyncio.start_server(count, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        assert "ConnectionRefusedError" in (await container.capture(f'python -c "{ask % port}"'))[1]
        inside = await container.expose(port)
        assert await said(container, f'python -c "{ask % inside}; print(s.recv(99).decode())"') == "3000000"


async def test_a_command_starts_as_from_a_terminal_and_is_first_to_die_for_memory(backend):
    async with backend.start(Spec(backend.base)) as container:
        _, said = await container.capture("yes | head -1; echo ${PIPESTATUS[0]}; cat /proc/self/oom_score_adj")
        assert said.split() == ["y", "141", "1000"]
        assert (await container.capture("ls /proc/self/fd"))[1].split() == ["0", "1", "2", "3"]
