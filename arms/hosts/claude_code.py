"""Claude Code, as one process for the whole attempt. It is driven as its SDK drives it, in streamed JSON."""

import asyncio
import contextlib
import json
import re
import shlex
from collections.abc import AsyncIterator, Mapping
from pathlib import Path

from arms.hosts.scribe import Scribe
from arms.hosts.settings import HostSettings
from arms.hosts.tap import tapped
from arms.json_lines import JsonLines, Refused
from arms.log import HOST_LOG
from arms.protocols import ArmError, ModelAccess, NotApplied, Process, Surroundings
from arms.variant import mcp
from arms.variant.environment import exports
from arms.variant.settings import Variant
from prime_context.wire.records import Json

CLOSE_SECONDS = 10
POLL_SECONDS = 0.05
DAY_MS = str(24 * 60 * 60 * 1000)
PURPOSES = {"main": "solve", "compaction": "compaction", "subagent": "child", "workflow": "child"}
TOO_SHORT = re.compile("(No|Not enough) messages|too_few", re.IGNORECASE)
DEFAULTS = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    # As it is without a gateway.
    "ENABLE_TOOL_SEARCH": "true",
    # The gateway has the time limits.
    "API_TIMEOUT_MS": DAY_MS,
    "API_FORCE_IDLE_TIMEOUT": "0",
    "CLAUDE_STREAM_FIRST_BYTE_TIMEOUT_MS": DAY_MS,
    "CLAUDE_STREAM_IDLE_TIMEOUT_MS": DAY_MS,
}
REQUIRED = {
    "CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS": "1",
    "CLAUDE_CODE_GATEWAY_HINT_HEADERS": "1",
    # Root may otherwise not skip permissions.
    "IS_SANDBOX": "1",
}


class ClaudeCode(JsonLines):
    def __init__(self, process: Process, log: Path, scribe: Scribe) -> None:
        super().__init__(process, log)
        self._scribe = scribe
        self._working = False
        self._ended = False
        """Whether the message that is being worked on has had a result."""
        self._error: str | None = None

    async def start(self, servers: Mapping[str, object]) -> None:
        """Claude Code would begin without a server that is slow or broken, and tell only the model."""
        await self._ask("initialize")
        while servers:
            states = {each["name"]: each for each in (await self._ask("mcp_status"))["mcpServers"]}
            for name in servers:
                state = states.get(name, {"status": "its settings leave the server out"})
                if state["status"] not in ("connected", "pending"):
                    raise NotApplied(f"the MCP server {name} did not start: {state.get('error') or state['status']}")
            if all(states[name]["status"] == "connected" for name in servers):
                return
            await asyncio.sleep(POLL_SECONDS)

    async def prompt(self, text: str) -> None:
        self._scribe.prompted(text)
        await self._say(text)

    async def compact(self) -> None:
        try:
            await self._say("/compact")
        except Refused as refusal:
            if not TOO_SHORT.search(str(refusal)):
                raise

    async def close(self) -> None:
        await self.stop(0 if self._working else CLOSE_SECONDS)

    async def _say(self, text: str) -> None:
        self._working, self._ended, self._error = True, False, None
        await self.send({"type": "user", "message": {"role": "user", "content": text}})
        # A result is not the end: a subagent may still be at work, and wakes its parent when it is done.
        await self.until(lambda: self._ended and not self._working)
        if self._error:
            raise Refused(self._error)

    async def _ask(self, subtype: str) -> Json:
        request = {"type": "control_request", "request": {"subtype": subtype}}
        response = await self._exchange(lambda key: {**request, "request_id": key})
        if response["subtype"] != "success":
            raise ArmError(f"the host refused `{subtype}`: {response.get('error')}")
        return response.get("response") or {}

    async def _take(self, record: Json) -> str | None:
        match record:
            case {"type": "control_response", "response": response}:
                self._responses[response["request_id"]] = response
            case {"subtype": "session_state_changed", "state": state}:
                self._working = state != "idle"
            case {"compact_result": "failed"}:
                self._error = f"the compaction failed: {record.get('compact_error')}"
            case {"type": "result"}:
                said = record.get("result") or " ".join(record.get("errors") or ())
                self._ended = True
                # A limit in `args`, such as --max-turns, ends the stage like a last reply.
                if record.get("is_error") and not record["subtype"].startswith("error_max_"):
                    self._error = f"the host gave up: {said}"
                return str(said)
        return None


def _purpose(headers: Mapping[str, str]) -> str | None:
    if "x-claude-code-agent-id" in headers:
        return "child"
    stated = headers.get("x-claude-code-request-class")
    return stated and PURPOSES.get(stated, "auxiliary")


def _variables(model: ModelAccess, own: Mapping[str, str]) -> dict[str, str]:
    usual = dict(DEFAULTS)
    if model.window_was_set:
        usual |= dict.fromkeys(("CLAUDE_CODE_MAX_CONTEXT_TOKENS", "CLAUDE_CODE_AUTO_COMPACT_WINDOW"), str(model.window))
    if model.simulated:
        # Each step of a script begins in the workspace.
        usual["CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR"] = "1"
    return {**usual, **own, **REQUIRED, **_gateway(model)}


def _gateway(model: ModelAccess) -> dict[str, str]:
    clouds = {f"CLAUDE_CODE_USE_{name}": "0" for name in ("BEDROCK", "VERTEX", "FOUNDRY")}
    return {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": model.token, "ANTHROPIC_AUTH_TOKEN": "", **clouds}


def _arguments(model: ModelAccess, variant: Variant) -> list[str]:
    # The provider would search the web for it, where a task's solution may be.
    words = ["--disallowedTools", "WebSearch,WebFetch"]
    # A repository's settings may name its team's own provider, and would overrule the variables.
    words += ["--settings", json.dumps({"env": _gateway(model)})]
    words += ["--mcp-config", mcp.CONFIG] if variant.mcp else []
    words += ["--print", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"]
    words += ["--dangerously-skip-permissions", "--model", model.model]
    words += ["--effort", model.effort] if model.effort else []
    return [*words, *(variant.args or ())]


@contextlib.asynccontextmanager
async def open_claude_code(
    host: HostSettings, variant: Variant, surroundings: Surroundings
) -> AsyncIterator[ClaudeCode]:
    scribe = Scribe(surroundings)
    async with tapped(surroundings, host.purposes, scribe.note, _purpose) as model:
        variables, arguments = exports(_variables(model, variant.env or {})), shlex.join(_arguments(model, variant))
        process = await surroundings.shell.spawn(f"{variables}set -- {arguments}\n{host.command}")
        claude = ClaudeCode(process, surroundings.folder / HOST_LOG, scribe)
        try:
            await claude.start(variant.mcp or {})
            yield claude
        finally:
            await claude.close()
