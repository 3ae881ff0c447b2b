"""How a command is pointed at the proxy, which then forwards to where the command would have gone."""

import os
from collections.abc import Sequence
from pathlib import Path

from prime_context.proxy.clients import claude, codex, variables
from prime_context.proxy.server import Proxy


async def _point_other(proxy: Proxy, start: variables.Start, url: str | None, providers: Sequence[str]) -> None:
    """A command that may use either provider, or both."""
    meant = (providers or [provider.name for provider in variables.providers_at(url)]) if url else ()
    for provider in variables.PROVIDERS:
        if provider.name in meant:
            await variables.point_variables(proxy, start, provider, url)
        elif url and not provider.already_set():
            await variables.hold_back(proxy, start, provider)
        else:
            variables.refuse_dotenv(provider)
            await variables.point_variables(proxy, start, provider, None)


async def point_at(proxy: Proxy, command: list[str], url: str | None, providers: Sequence[str] = ()) -> variables.Start:
    """Listen for each upstream that the command may use. `url` overrules that of `providers`, or of the one it fits."""
    start = variables.Start(list(command), dict(os.environ))
    match Path(command[0]).stem:
        case "codex":
            await codex.point_at(proxy, start, url)
        case "claude":
            await claude.point_at(proxy, start, url)
        case _:
            await _point_other(proxy, start, url, providers)
    # Claude Code turns it off when it sees a base URL, and then sends every MCP tool with every request.
    start.environment.setdefault("ENABLE_TOOL_SEARCH", "true")
    if any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in os.environ):
        exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        if exempt != "*":
            exempt = ",".join(filter(None, (exempt, "127.0.0.1")))
            start.environment |= {"no_proxy": exempt, "NO_PROXY": exempt}
    return start
