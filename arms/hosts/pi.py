"""Sets pi or Prime Agent up in a container: its model, its settings and the engine's extension."""

import contextlib
import json
import shlex
from collections.abc import AsyncIterator, Mapping

from arms.agent.compaction import KEEP_TOKENS, RESERVE_TOKENS
from arms.hosts.core import Core, served
from arms.hosts.drivers import Driver, Pi, PrimeAgent
from arms.hosts.settings import HostSettings
from arms.hosts.tap import tapped
from arms.log import HOST_LOG
from arms.protocols import TRANSCRIPT, ArmError, ModelAccess, Surroundings
from arms.variant.mcp import launcher
from arms.variant.settings import Variant
from prime_context.pi import EXTENSION
from prime_context.wire import claude
from prime_context.wire.messages import MAX_TOKENS
from prime_context.wire.records import Json
from prime_context.wire.session import API_NAMES

DRIVERS: Mapping[str, type[Driver]] = {"pi": Pi, "prime-agent": PrimeAgent}
PROVIDER = "pcbench"
OFFLINE = "PI_OFFLINE=1 PI_SKIP_VERSION_CHECK=1 PI_TELEMETRY=0 PRIME_AGENT_TELEMETRY=0 DO_NOT_TRACK=1"
PURPOSES = {"compaction": "You are a context summarization assistant", "child": "Recursive agent depth: 1"}
COPY_SECONDS = 60
DEEPSEEK = {
    "requiresReasoningContentOnAssistantMessages": True,
    "thinkingFormat": "deepseek",
    "maxTokensField": "max_tokens",
    "supportsStore": False,
    "supportsDeveloperRole": False,
}


def _models(model: ModelAccess) -> Json:
    entry: Json = {"id": model.model, "contextWindow": model.window, "maxTokens": min(MAX_TOKENS, model.window // 4)}
    if model.effort:
        entry |= {"reasoning": True, "thinkingLevelMap": {_level(model): model.effort}}
    if compat := _compat(model):
        entry["compat"] = compat
    url = model.url if model.api == "messages" else f"{model.url}/v1"
    provider = {"baseUrl": url, "api": API_NAMES[model.api], "apiKey": model.token, "models": [entry]}
    return {"providers": {PROVIDER: provider}}


def _compat(model: ModelAccess) -> Json:
    """What a host would infer from the provider's name and address, which the gateway hides."""
    if model.api == "messages":
        return {"forceAdaptiveThinking": True} if model.effort and not claude.needs_thinking_budget(model.model) else {}
    if model.api == "chat" and claude.is_routed(model.model):
        return {"cacheControlFormat": "anthropic"}
    return DEEPSEEK if (model.api, model.provider) == ("chat", "deepseek") else {}


def _level(model: ModelAccess) -> str:
    return model.effort if model.effort and model.effort != "none" else "off"


def _settings(model: ModelAccess, forced_compaction: bool) -> Json:
    settings: Json = {"defaultProvider": PROVIDER, "defaultModel": model.model, "defaultThinkingLevel": _level(model)}
    # The gateway makes the retries, and has the time limits.
    settings |= {"retry": {"enabled": False}, "httpIdleTimeoutMs": 0}
    # These pay for a later session, which an attempt does not have.
    settings |= {"cacheWarming": "off", "autoRefine": {"enabled": False}}
    # The hosts' own figures, which would not fit in a small window.
    reserve, keep = (min(tokens, model.window // 4) for tokens in (RESERVE_TOKENS, KEEP_TOKENS))
    # A host otherwise keeps 20,000 tokens, and in most tasks would compact nothing.
    return settings | {"compaction": {"reserveTokens": reserve, "keepRecentTokens": 1 if forced_compaction else keep}}


def _under_own(settings: Json, variant: Variant, place: str) -> str:
    """The text of a file of settings, with those over them that the arm's `[files]` put there."""
    own = (variant.files or {}).get(place)
    return json.dumps(_merged(settings, json.loads(own.data)) if own else settings)


def _merged(under: Json, over: Json) -> Json:
    both = [key for key in over if isinstance(over[key], dict) and isinstance(under.get(key), dict)]
    return under | over | {key: _merged(under[key], over[key]) for key in both}


def _arguments(host: HostSettings, variant: Variant) -> list[str]:
    # pi reads these folders only in a project that it trusts.
    trust = host.driver == "pi" and any(place.startswith((".pi/", ".agents/")) for place in variant.files or ())
    return ["--offline", "--mode", "rpc", *(["--approve"] if trust else []), *(variant.args or ())]


@contextlib.asynccontextmanager
async def open_pi(
    host: HostSettings, variant: Variant, core: Core, surroundings: Surroundings
) -> AsyncIterator[Driver]:
    kind, extended = DRIVERS[host.driver], core.engine or core.commitments
    async with contextlib.AsyncExitStack() as stack:
        model = await stack.enter_async_context(tapped(surroundings, PURPOSES | host.purposes))
        ours = {"models.json": _models(model), "settings.json": _settings(model, surroundings.forced_compaction)}
        if variant.mcp:
            # By default pi would keep a server's tools out of its requests, where nothing could prove them.
            ours["mcp.json"] = {"mcpServers": {name: launcher(name) | {"exposure": "direct"} for name in variant.mcp}}
        files = {name: _under_own(each, variant, f"~/{kind.HOME}/{name}") for name, each in ours.items()}
        lines = [f"export {OFFLINE}", f"set -- {shlex.join(_arguments(host, variant))}"]
        if extended:
            files["extensions/prime-context.ts"] = EXTENSION.read_text("utf-8")
            lines += [f"export PRIME_CONTEXT_CORE={await stack.enter_async_context(served(core, surroundings))}"]
        lines += [f"mkdir -p ~/{kind.HOME}/extensions"]
        lines += [f"printf %s {shlex.quote(text)} > ~/{kind.HOME}/{name}" for name, text in files.items()]
        script = "\n".join([*lines, str(host.command)])
        driver = kind(await surroundings.shell.spawn(script), surroundings.folder / HOST_LOG)
        session = None
        try:
            session = (await driver.rpc.ask("get_state")).get("sessionFile")
            if extended and "pc" not in await driver.commands():
                raise ArmError("the host did not load the engine's extension")
            yield driver
        finally:
            await driver.close()
            if session:
                await _keep_transcript(session, surroundings)


async def _keep_transcript(session: str, surroundings: Surroundings) -> None:
    path = surroundings.folder / TRANSCRIPT
    with path.open("wb") as file:
        ended = await surroundings.shell.run(f"cat {shlex.quote(session)}", file, COPY_SECONDS)
    # A host writes nothing until the model has answered.
    if ended.status:
        path.unlink()
