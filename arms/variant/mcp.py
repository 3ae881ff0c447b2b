"""Starts an arm's MCP servers in the container, and speaks to them."""

import asyncio
import contextlib
import io
import json
import shlex
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from importlib.metadata import version

from arms.json_lines import JsonRpc
from arms.protocols import ArmError, NotApplied, Shell, Surroundings
from arms.variant.environment import exports
from arms.variant.settings import McpServer, Variant
from prime_context.wire.records import Json

FOLDER = "/tmp/.mcp"
CONFIG = f"{FOLDER}/servers.json"
"""In the `mcpServers` format, which most agents read."""
PROTOCOL = "2025-06-18"
START_SECONDS = 60


def launcher(name: str) -> Json:
    """How an agent starts a server. Agents expand and filter what they are given, each in its own way."""
    return {"command": "bash", "args": [f"{FOLDER}/{name}.sh"]}


def _script(name: str, server: McpServer, variables: Mapping[str, str]) -> str:
    place = server.needs(name).place
    path = f'export PATH="{place}/bin:{place}/node_modules/.bin:$PATH"'
    words = (f"~/{shlex.quote(word[2:])}" if word.startswith("~/") else shlex.quote(word) for word in server.args)
    return "\n".join([exports({**variables, **server.env}), path, " ".join([server.command.strip(), *words])])


async def _write_launchers(servers: Mapping[str, McpServer], variables: Mapping[str, str], shell: Shell) -> None:
    texts = {f"{FOLDER}/{name}.sh": _script(name, server, variables) for name, server in servers.items()}
    texts[CONFIG] = json.dumps({"mcpServers": {name: launcher(name) for name in servers}})
    lines = [f"mkdir -p {FOLDER}", *(f"printf %s {shlex.quote(text)} > {path}" for path, text in texts.items())]
    said = io.BytesIO()
    if (await shell.run(" && ".join(lines), said, START_SECONDS)).status:
        raise ArmError(f"cannot write to {FOLDER}: {said.getvalue().decode(errors='replace')}")


@dataclass(frozen=True)
class Connection:
    name: str
    rpc: JsonRpc
    tools: list[Json]


@contextlib.asynccontextmanager
async def started(variant: Variant, surroundings: Surroundings) -> AsyncIterator[list[Connection]]:
    """Raises `NotApplied` unless each server starts and has a tool."""
    if variant.mcp:
        await _write_launchers(variant.mcp, variant.env or {}, surroundings.shell)
    async with contextlib.AsyncExitStack() as stack:
        yield [await stack.enter_async_context(_connect(name, surroundings)) for name in variant.mcp or ()]


@contextlib.asynccontextmanager
async def _connect(name: str, surroundings: Surroundings) -> AsyncIterator[Connection]:
    process = await surroundings.shell.spawn(f"exec bash {FOLDER}/{name}.sh")
    rpc = JsonRpc(process, surroundings.folder / f"mcp-{name}.log", "it")
    try:
        try:
            async with asyncio.timeout(START_SECONDS):
                tools = await _list_tools(rpc)
        except (ArmError, TimeoutError) as error:
            why = str(error) or f"it did not answer within {START_SECONDS} s"
            raise NotApplied(f"the MCP server {name} did not start: {why}") from error
        if not tools:
            raise NotApplied(f"the MCP server {name} offers no tool")
        yield Connection(name, rpc, tools)
    finally:
        await rpc.stop(0)


async def _list_tools(rpc: JsonRpc) -> list[Json]:
    client = {"name": "pcbench", "version": version("pcbench")}
    await rpc.ask("initialize", protocolVersion=PROTOCOL, capabilities={}, clientInfo=client)
    await rpc.notify("notifications/initialized")
    page = await rpc.ask("tools/list")
    tools = list(page.get("tools") or ())
    while cursor := page.get("nextCursor"):
        page = await rpc.ask("tools/list", cursor=cursor)
        tools += page.get("tools") or ()
    return [tool for tool in tools if isinstance(tool, dict) and "name" in tool]
