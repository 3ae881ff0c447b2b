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
    name: str
    names: tuple[str, ...]
    """The official SDK reads the first; litellm, and so aider and mini-swe-agent, the second too."""
    keys: tuple[str, ...]
    default: str

    def already_set(self) -> dict[str, str]:
        return {name: url for name in self.names if (url := os.environ.get(name))}


ANTHROPIC = Provider(
    "anthropic",
    ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"),
    ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    "https://api.anthropic.com",
)
OPENAI = Provider("openai", ("OPENAI_BASE_URL", "OPENAI_API_BASE"), ("OPENAI_API_KEY",), "https://api.openai.com/v1")
PROVIDERS = (ANTHROPIC, OPENAI)


def _dotenv() -> dict[str, str]:
    """Many agents load this file."""
    text = path.read_text("utf-8-sig", "replace") if (path := Path(".env")).is_file() else ""
    return dict(re.findall(r"""^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t"']*([^\s"']*)""", text, re.MULTILINE))


def refuse_dotenv(provider: Provider) -> None:
    """Our variable would overrule the file's, and send a key that was meant for its server to the default one."""
    if not provider.already_set() and (found := [name for name in provider.names if name in _dotenv()]):
        raise BadInput(f".env sets {found[0]}; export it, or give that URL with --upstream")


def _unversioned(url: str) -> str:
    return url.strip().rstrip("/").removesuffix("/v1")


def providers_at(url: str) -> list[Provider]:
    """Whose base URL this is. The other provider's key is not meant for it."""
    variables = _dotenv() | dict(os.environ)

    def has_url(provider: Provider) -> bool:
        known = (provider.default, *(variables.get(name, "") for name in provider.names))
        return _unversioned(url) in map(_unversioned, known)

    if known := list(filter(has_url, PROVIDERS)):
        return known
    # As in api.anthropic.com, or a gateway's /anthropic/v1. Of two names, the later one is the API that is spoken.
    names = {each.name: each for each in PROVIDERS}
    if named := [names[word] for word in re.split(r"[./:]", url.strip().lower()) if word in names]:
        return named[-1:]
    # Anthropic's clients add the version themselves, so their base URL has none.
    if re.search(r"/v\d\w*(/openai)?$", Upstream.parse(url).path):
        return [OPENAI]
    in_use = [each for each in PROVIDERS if any(map(variables.get, each.names + each.keys))]
    if len(in_use) > 1:
        raise BadInput(
            "variables are set for both OpenAI and Anthropic; "
            "say whose key may go to --upstream with --provider openai or --provider anthropic"
        )
    return in_use or [ANTHROPIC]


async def point_variables(proxy: Proxy, start: Start, provider: Provider, url: str | None) -> None:
    """If some of them are set, only those change: a client that reads another would not have gone there."""
    if url and provider.default == ANTHROPIC.default:
        # Its clients add the version themselves.
        url = _unversioned(url)
    urls = (not url and provider.already_set()) or dict.fromkeys(provider.names, url or provider.default)
    addresses = {url: await proxy.address(Upstream.parse(url)) for url in set(urls.values())}
    start.environment |= {name: addresses[url] for name, url in urls.items()}


async def hold_back(proxy: Proxy, start: Start, provider: Provider) -> None:
    """For a provider whose key may be meant for `--upstream` or for its default host. It goes to neither."""
    address = await proxy.refusing(
        f"a request with the {provider.name} key was not sent, because --upstream is taken for the other provider; "
        f"export {provider.names[0]} to say where it goes, or add --provider {provider.name} to send it to --upstream"
    )
    start.environment |= dict.fromkeys(provider.names, address)
