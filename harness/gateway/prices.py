"""What a call costs."""

import functools
import math
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time
from decimal import Decimal
from typing import Protocol

import genai_prices
from genai_prices.types import PriceCalculation

from harness.errors import BadInput
from prime_context.wire.records import Usage
from reports.data.schema import Prices

MILLION = 1_000_000
USUAL_TERMS = ("auto", "default", "standard")
US_ONLY = Decimal("1.1")
"""What Anthropic multiplies token prices by for inference that stays in the US. genai-prices does not know it."""
WEB_SEARCH = Decimal("0.01")
"""Dollars for one, at Anthropic and OpenAI."""
PEAK, OFF_PEAK = time(2, tzinfo=UTC), time(20, tzinfo=UTC)
"""DeepSeek's prices double at peak hours. One rate keeps runs comparable, and the higher one keeps a cap safe."""


class PriceList(Protocol):
    @property
    def rates(self) -> Prices: ...

    def cost(self, usage: Usage) -> float: ...


@dataclass(frozen=True)
class GivenPrices:
    rates: Prices

    @classmethod
    def parse(cls, text: str, source: str = "--price") -> "GivenPrices":
        try:
            fresh, read, written, output = numbers = [float(part) for part in text.split(",")]
            if all(0 <= number < math.inf for number in numbers):
                return cls(Prices(input=fresh, cache_read=read, cache_write=written, output=output, source=source))
        except ValueError:
            pass
        raise BadInput(f"{source} takes INPUT,CACHE_READ,CACHE_WRITE,OUTPUT in dollars a million tokens: 5,0.5,6.25,30")

    def cost(self, usage: Usage) -> float:
        counts = (usage.input, usage.cache_read, usage.cache_write, usage.output)
        rates = self.rates.per_million
        tokens = sum((count * Decimal(str(rate)) for count, rate in zip(counts, rates, strict=True)), Decimal())
        return float(tokens / MILLION + WEB_SEARCH * usage.web_searches)


@dataclass(frozen=True)
class ListPrices:
    """A model's list prices on one date, from the table that genai-prices ships. Raises LookupError if it has none."""

    provider: str
    model: str
    date: datetime

    @property
    def window(self) -> int | None:
        return self._calculate(Usage()).model.context_window

    @functools.cached_property
    def rates(self) -> Prices:
        samples = {name: Usage(**{name: 1000}) for name in ("input", "cache_read", "cache_write", "output")}  # type: ignore[arg-type]
        rates = {name: float(self._calculate(usage).total_price * 1000) for name, usage in samples.items()}
        source = f"{self.provider}/{self.model} on {self.date:%Y-%m-%d}, genai-prices {genai_prices.__version__}"
        if self._calculate(samples["input"], OFF_PEAK).total_price != self._calculate(samples["input"]).total_price:
            source += ", at the peak-hour rate"
        return Prices(**rates, source=source)

    # A millisecond each time, and every call is priced more than once.
    @functools.lru_cache(1024)  # noqa: B019
    def cost(self, usage: Usage) -> float:
        total = self._calculate(usage).total_price
        if usage.long_cache_write and self.provider != "anthropic":
            # OpenAI charges a twelve-hour write as two ordinary ones, which genai-prices does not know.
            all_written = replace(usage, input=0, cache_read=0, cache_write=usage.prompt, output=0)
            total += self._calculate(all_written).total_price * usage.long_cache_write / usage.prompt
        if usage.inference_geo == "us":
            total *= US_ONLY
        return float(total + WEB_SEARCH * usage.web_searches)

    def _calculate(self, usage: Usage, hour: time = PEAK) -> PriceCalculation:
        counts = genai_prices.Usage(
            input_tokens=usage.prompt,
            cache_read_tokens=usage.cache_read,
            cache_write_tokens=usage.cache_write,
            cache_write_1h_tokens=usage.long_cache_write if self.provider == "anthropic" else None,
            output_tokens=usage.output,
        )
        terms = {"service_tier": usage.service_tier, "speed": usage.speed}
        return genai_prices.calc_price(
            counts,
            self.model,
            provider_id=self.provider,
            genai_request_timestamp=datetime.combine(self.date, hour),
            price_context={key: term for key, term in terms.items() if term and term not in USUAL_TERMS},
        )


@functools.lru_cache(256)
def list_prices(provider: str, model: str, date: datetime) -> ListPrices | None:
    prices = ListPrices(provider, model, date)
    try:
        prices.cost(Usage())
    except LookupError:
        return None
    return prices
