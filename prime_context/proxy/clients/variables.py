"""The variables from which most clients take a base URL."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from prime_context.errors import BadInput
from prime_context.proxy.server import Proxy
from prime_context.proxy.upstream import Upstream


@dataclass
class Start:
    """How a command will be started. Other users can read its arguments, so the secret never goes there."""

    arguments: list[str]
    environment: dict[str, str]


@dataclass(frozen=True, slots=True)
class Provider:
    names: tuple[str, ...]
    """The official SDK reads the first; litellm, and so aider and mini-swe-agent, the second too."""
    default: str

    def already_set(self) -> dict[str, str]:
        return {name: url for name in self.names if (url := os.environ.get(name))}


ANTHROPIC = Provider(("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"), "https://api.anthropic.com")
OPENAI = Provider(("OPENAI_BASE_URL", "OPENAI_API_BASE"), "https://api.openai.com/v1")


def refuse_dotenv(provider: Provider) -> None:
    """Our variable would overrule the file's, and send a key that was meant for its server to the default one."""
    if not provider.already_set() and (path := Path(".env")).is_file():
        pattern = rf"^\s*(?:export\s+)?({'|'.join(provider.names)})\s*="
        if found := re.search(pattern, path.read_text("utf-8-sig", "replace"), re.MULTILINE):
            raise BadInput(f".env sets {found[1]}; export it, or give that URL with --upstream")


async def point_variables(proxy: Proxy, start: Start, provider: Provider, url: str | None) -> None:
    """If some of them are set, only those change: a client that reads another would not have gone there."""
    if url and provider.default == ANTHROPIC.default:
        # Its clients add the version themselves.
        url = url.rstrip("/").removesuffix("/v1")
    urls = (not url and provider.already_set()) or dict.fromkeys(provider.names, url or provider.default)
    addresses = {url: await proxy.address(Upstream.parse(url)) for url in set(urls.values())}
    start.environment |= {name: addresses[url] for name, url in urls.items()}
