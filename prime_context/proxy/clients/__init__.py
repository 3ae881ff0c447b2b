"""How a command is pointed at the proxy, which then forwards to where the command would have gone."""

import os
from pathlib import Path

from prime_context.proxy.clients import claude, codex
from prime_context.proxy.clients.variables import ANTHROPIC, OPENAI, Start, point_variables, refuse_dotenv
from prime_context.proxy.server import Proxy


async def point_at(proxy: Proxy, command: list[str], url: str | None) -> Start:
    """Listen for each upstream that the command may use. `url` overrules them."""
    start = Start(list(command), dict(os.environ))
    match Path(command[0]).stem:
        case "codex":
            await codex.point_at(proxy, start, url)
        case "claude":
            await claude.point_at(proxy, start, url)
        case _:
            for provider in (ANTHROPIC, OPENAI):
                if not url:
                    refuse_dotenv(provider)
                await point_variables(proxy, start, provider, url)
    # Claude Code turns it off when it sees a base URL, and then sends every MCP tool with every request.
    start.environment.setdefault("ENABLE_TOOL_SEARCH", "true")
    if any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in os.environ):
        exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        if exempt != "*":
            exempt = ",".join(filter(None, (exempt, "127.0.0.1")))
            start.environment |= {"no_proxy": exempt, "NO_PROXY": exempt}
    return start
