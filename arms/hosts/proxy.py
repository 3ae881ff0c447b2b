"""Runs an arm's proxy on this machine, for one attempt."""

import asyncio
import contextlib
import os
import re
import signal
import socket
import time
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import IO

from arms.hosts.settings import ProxySettings
from arms.log import last_words
from arms.protocols import ArmError, Surroundings

LOG = "proxy.log"
START_SECONDS, STOP_SECONDS = 180, 10
ADDRESS = re.compile(rb"http://(127\.0\.0\.1|localhost):(\d+)\S*")
# No key goes to a proxy, and none of the user's settings.
INHERITED = ("PATH", "LANG", "TMPDIR")
# Standard input closes when the harness does, however that ends, and the proxy's process group then goes too.
WRAPPER = 'bash -c "$1" </dev/null & exec >&-; read; kill 0'


@contextlib.asynccontextmanager
async def behind(proxy: ProxySettings, surroundings: Surroundings) -> AsyncIterator[Surroundings]:
    """The same surroundings, with the proxy in the gateway's place."""
    home, log_path = surroundings.folder.resolve() / "proxy", surroundings.folder / LOG
    home.mkdir()
    environment = {name: os.environ[name] for name in INHERITED if name in os.environ}
    environment |= {"HOME": str(home), "HERE": proxy.here, "UPSTREAM": f"{surroundings.model.url}/v1"}
    environment |= {"PORT": str(_free_port()), "PYTHONUNBUFFERED": "1"}
    pipe = asyncio.subprocess.PIPE
    with log_path.open("ab", buffering=0) as log:
        process = await asyncio.create_subprocess_exec(
            *("bash", "-c", WRAPPER, "proxy", proxy.command),
            stdin=pipe,
            stdout=pipe,
            stderr=log,
            cwd=home,
            env=environment,
            start_new_session=True,
        )
        assert process.stdin and process.stdout
        address: asyncio.Future[re.Match[bytes]] = asyncio.get_running_loop().create_future()
        running = asyncio.create_task(_follow(process.stdout, log, address))
        deadline = time.monotonic() + START_SECONDS
        try:
            while not (address.done() and await _listening(int(address.result()[2]))):
                if (await asyncio.wait([running], timeout=0.05))[0]:
                    raise ArmError(f"the proxy ended before it served an address: {last_words(log_path)}")
                if time.monotonic() > deadline:
                    raise ArmError("the proxy must print its base URL on a line of its own, and listen there")
            url = address.result()[0].decode().rstrip("/").removesuffix("/v1")
            yield replace(surroundings, model=replace(surroundings.model, url=url))
        finally:
            process.stdin.close()
            await asyncio.wait([running], timeout=STOP_SECONDS)
            running.cancel()
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()


async def _follow(output: asyncio.StreamReader, log: IO[bytes], address: asyncio.Future[re.Match[bytes]]) -> None:
    while not address.done() and (line := await output.readline()):
        if found := ADDRESS.fullmatch(line.strip()):
            address.set_result(found)
        else:
            log.write(line)
    while data := await output.read(2**16):
        log.write(data)


async def _listening(port: int) -> bool:
    try:
        _, writer = await asyncio.open_connection("127.0.0.1", port)
    except OSError:
        return False
    writer.close()
    return True


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
