"""Codex, as one process for the whole attempt. That is `codex app-server`, which its editor extensions drive too."""

import contextlib
import json
import shlex
from collections.abc import AsyncIterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from arms.hosts.scribe import Scribe
from arms.hosts.settings import HostSettings
from arms.hosts.tap import tapped
from arms.json_lines import JsonRpc, Refused
from arms.log import HOST_LOG
from arms.protocols import ArmError, ModelAccess, NotApplied, Process, Surroundings
from arms.variant import mcp
from arms.variant.environment import exports
from arms.variant.settings import Variant
from prime_context.wire.records import Json

CLOSE_SECONDS = 10
DAY_MS = 24 * 60 * 60 * 1000
PURPOSES = {"turn": "solve", "compaction": "compaction"}
# Codex makes no `apply_patch` command if its home is inside the folder for temporary files, as /tmp/.codex would be.
# It reads a project's own settings only if it trusts that project.
PREPARE = """\
mkdir -p ~/.codex /tmp/.codex-tmp
set -- app-server -c "shell_environment_policy.set.TMPDIR='${TMPDIR:-/tmp}'"
set -- "$@" -c "projects={'$PWD'={trust_level='trusted'}}"
export TMPDIR=/tmp/.codex-tmp"""


class Codex(JsonRpc):
    def __init__(self, process: Process, log: Path, scribe: Scribe) -> None:
        super().__init__(process, log)
        self._scribe = scribe
        self._thread = ""
        self._working: set[str] = set()
        """The threads that have a turn under way. A subagent has a thread of its own."""
        self._error: str | None = None

    async def start(self) -> None:
        await self.ask("initialize", clientInfo={"name": "pcbench", "version": version("pcbench")})
        await self.notify("initialized")
        try:
            # Nobody is here to review a hook.
            self._thread = (await self.ask("thread/start", config={"bypass_hook_trust": True}))["thread"]["id"]
        except Refused as refusal:
            raise NotApplied(str(refusal)) from refusal

    async def prompt(self, text: str) -> None:
        self._scribe.prompted(text)
        await self._turn("turn/start", input=[{"type": "text", "text": text}])

    async def compact(self) -> None:
        await self._turn("thread/compact/start")

    async def close(self) -> None:
        await self.stop(0 if self._working else CLOSE_SECONDS)

    async def _turn(self, method: str, **params: Any) -> None:
        self._working.add(self._thread)
        await self.ask(method, threadId=self._thread, **params)
        await self.until(lambda: not self._working)
        if self._error:
            raise ArmError(f"the host gave up: {self._error}")

    def _notified(self, method: str, params: Json) -> str | None:
        match method, params:
            case "turn/started", {"threadId": thread}:
                self._working.add(thread)
            case "turn/completed", {"threadId": thread, "turn": turn}:
                self._working.discard(thread)
                if thread == self._thread:
                    self._error = (turn.get("error") or {}).get("message")
            case "item/completed", {"item": {"type": "agentMessage", "text": text}}:
                return str(text)
            case (("warning" | "configWarning" | "error"), _):
                return json.dumps(params)
        return None


def _purpose(headers: Mapping[str, str]) -> str | None:
    if "x-openai-subagent" in headers:
        return "child"
    stated = json.loads(headers.get("x-codex-turn-metadata", "{}")).get("request_kind")
    return PURPOSES.get(stated, "auxiliary") if stated else None


def _settings(model: ModelAccess, variant: Variant) -> Json:
    settings: Json = {"model": model.model, "model_provider": "pcbench", "analytics.enabled": False}
    settings |= {"approval_policy": "never", "sandbox_mode": "danger-full-access"}
    # The provider would search the web for it, where a task's solution may be.
    settings["web_search"] = "disabled"
    provider: Json = {"name": "pcbench", "base_url": f"{model.url}/v1", "env_key": "OPENAI_API_KEY"}
    # The gateway makes the retries, and has the time limits.
    provider |= {"wire_api": "responses", "request_max_retries": 0, "stream_idle_timeout_ms": DAY_MS}
    settings |= {f"model_providers.pcbench.{key}": value for key, value in provider.items()}
    if model.effort:
        settings["model_reasoning_effort"] = model.effort
    if model.window_was_set:
        settings["model_context_window"] = model.window
    for name in variant.mcp or ():
        server = mcp.launcher(name) | {"required": True, "startup_timeout_sec": mcp.START_SECONDS}
        settings |= {f"mcp_servers.{name}.{key}": value for key, value in server.items()}
    return settings


@contextlib.asynccontextmanager
async def open_codex(host: HostSettings, variant: Variant, surroundings: Surroundings) -> AsyncIterator[Codex]:
    scribe = Scribe(surroundings)
    async with tapped(surroundings, host.purposes, scribe.note, _purpose) as model:
        options = [
            word for key, value in _settings(model, variant).items() for word in ("-c", f"{key}={json.dumps(value)}")
        ]
        arguments = shlex.join([*options, *(variant.args or ())])
        lines = [exports({"OPENAI_API_KEY": model.token}), PREPARE, f'set -- "$@" {arguments}', str(host.command)]
        codex = Codex(await surroundings.shell.spawn("\n".join(lines)), surroundings.folder / HOST_LOG, scribe)
        try:
            await codex.start()
            yield codex
        finally:
            await codex.close()
