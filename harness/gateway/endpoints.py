"""Turns `--model` and its companions into an endpoint: where a model is called, and at what price."""

import os
import re
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Literal, get_args
from urllib.parse import urlsplit

from harness.errors import BadInput
from harness.gateway.prices import GivenPrices, ListPrices, PriceList, list_prices
from prime_context.user_files import suggestion
from prime_context.wire.apis import ApiName
from reports.data.schema import ModelInfo, Simulated

PROVIDERS: dict[str, tuple[str, ApiName]] = {
    "openai": ("https://api.openai.com/v1", "responses"),
    "anthropic": ("https://api.anthropic.com/v1", "messages"),
    "openrouter": ("https://openrouter.ai/api/v1", "chat"),
    "deepseek": ("https://api.deepseek.com/v1", "chat"),
}
# A fixed date, so that simulated costs stay comparable through a promotion or a price change.
SIMULATED_PRICES = ListPrices("openai", "gpt-5.6-sol", datetime(2026, 12, 31, tzinfo=UTC))
DEFAULT_WINDOW = 128_000


@dataclass(frozen=True)
class Upstream:
    url: str
    key: str = field(repr=False)


@dataclass(frozen=True)
class ModelChoice:
    """`--model` and its companions, as typed."""

    reference: str
    base_url: str | None
    api: ApiName | None
    effort: str
    price: str | None
    window: int | None = None


@dataclass(frozen=True)
class Endpoint:
    kind: Simulated | Literal["live"]
    provider: str
    name: str
    api: ApiName
    effort: str | None
    prices: PriceList | None
    window: int
    upstream: Upstream | None = None
    """None for the models that the harness serves itself."""
    window_was_set: bool = False
    date: datetime = SIMULATED_PRICES.date
    """Of the list prices."""

    def listed(self, model: str) -> ListPrices | None:
        """The prices of another model at this address. A simulated one stands in for the maker of its API."""
        maker = "anthropic" if self.api == "messages" else "openai"
        return list_prices(self.provider if self.live else maker, model, self.date)

    @property
    def live(self) -> bool:
        """Whether calls go to a real provider, and cost real money."""
        return self.upstream is not None

    @property
    def at_its_provider(self) -> bool:
        return self.upstream is not None and self.upstream.url == PROVIDERS.get(self.provider, ("",))[0]

    @property
    def info(self) -> ModelInfo:
        return ModelInfo(
            name=f"{self.provider}/{self.name}" if self.upstream else self.name,
            kind=self.kind,
            api=self.api,
            base_url=self.upstream.url if self.upstream else None,
            effort=self.effort,
            prices=self.prices.rates if self.prices else None,
            window=self.window if self.window_was_set else None,
        )


def simulated_endpoint(kind: Simulated, api: ApiName = "chat", price: str | None = None) -> Endpoint:
    prices = GivenPrices.parse(price) if price else SIMULATED_PRICES
    return Endpoint(kind, "pcbench", kind, api, None, prices, SIMULATED_PRICES.window or DEFAULT_WINDOW)


def choose_endpoint(choice: ModelChoice, date: datetime, with_key: bool) -> Endpoint:
    endpoint = _with_listed_window(choice, date, with_key)
    return replace(endpoint, window=choice.window, window_was_set=True) if choice.window else endpoint


def _with_listed_window(choice: ModelChoice, date: datetime, with_key: bool) -> Endpoint:
    reference, base_url, api, price = choice.reference, choice.base_url, choice.api, choice.price
    if kind := next((kind for kind in get_args(Simulated) if kind == reference), None):
        if base_url:
            raise BadInput(f"--base-url needs a live --model PROVIDER/MODEL; the {reference} model calls no provider")
        return simulated_endpoint(kind, api or "chat", price)
    provider, _, name = reference.partition("/")
    if not name or not provider:
        choices = "scripted, reference, manual or PROVIDER/MODEL, like openai/gpt-5.6-sol"
        raise BadInput(f"unknown model `{reference}`; use {choices}")
    if provider not in PROVIDERS and not base_url:
        raise BadInput(f"unknown provider `{provider}` needs a --base-url; {suggestion(provider, list(PROVIDERS))}")
    usual_url, usual_api = PROVIDERS.get(provider, ("", "chat"))
    listed = list_prices(provider, name, date)
    window = (listed.window if listed else None) or DEFAULT_WINDOW
    prices = GivenPrices.parse(price) if price else listed
    upstream = Upstream(_checked_url(base_url or usual_url), provider_key(provider) if with_key else "")
    if (api or usual_api) == "messages" and choice.effort in ("none", "minimal"):
        raise BadInput(f"the Messages API has no effort `{choice.effort}`; use low, or default to send none")
    wanted = None if choice.effort == "default" else choice.effort
    return Endpoint("live", provider, name, api or usual_api, wanted, prices, window, upstream, date=date)


def _checked_url(text: str) -> str:
    try:
        url = urlsplit(text.strip())
        valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise BadInput("a base URL must be an http or https URL, such as http://127.0.0.1:8080/v1")
    if url.username or url.password or url.query or url.fragment:
        raise BadInput("a base URL is stored with the run, so it cannot hold a password or query; use the key variable")
    # Anthropic's clients are given the bare host.
    return url._replace(path=url.path.rstrip("/") or "/v1").geturl()


def key_variable(provider: str) -> str:
    return f"{re.sub(r'[^A-Z0-9]', '_', provider.upper())}_API_KEY"


def provider_key(provider: str) -> str:
    """A server of the user's own may need no key."""
    variable = key_variable(provider)
    key = os.environ.get(variable, "").strip()
    if not key and provider in PROVIDERS:
        raise BadInput(f"{variable} is not set; a live {provider} model needs it")
    if not (key.isascii() and key.isprintable()):
        raise BadInput(f"{variable} holds a character that no key has; set it again")
    return key
