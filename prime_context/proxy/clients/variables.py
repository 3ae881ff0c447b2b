"""The variables from which most clients take a base URL."""

import os
from dataclasses import dataclass

from prime_context.proxy.server import Proxy
from prime_context.proxy.upstream import Upstream


@dataclass
class Start:
    """How a command will be started. Other users can read its arguments, so the secret never goes there."""

    arguments: list[str]
    environment: dict[str, str]


@dataclass(frozen=True, slots=True)
class Provider:
    names: tuple[str, str]
    """The official SDK reads the first; litellm, and so aider and mini-swe-agent, the second."""
    default: str

    def already_set(self) -> str | None:
        return next(filter(None, map(os.environ.get, self.names)), None)


ANTHROPIC = Provider(("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"), "https://api.anthropic.com")
OPENAI = Provider(("OPENAI_BASE_URL", "OPENAI_API_BASE"), "https://api.openai.com/v1")


async def point_variables(proxy: Proxy, start: Start, provider: Provider, url: str | None) -> str:
    """Returns the address that they now hold."""
    if url and provider is ANTHROPIC:
        # Its clients add the version themselves.
        url = url.rstrip("/").removesuffix("/v1")
    address = await proxy.address(Upstream.parse(url or provider.already_set() or provider.default))
    start.environment |= dict.fromkeys(provider.names, address)
    return address
