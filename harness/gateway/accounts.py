"""Who has spent what, and whether they may spend more."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness.gateway.endpoints import Endpoint
from harness.gateway.outbound import Outbound
from harness.gateway.prices import GivenPrices, ListPrices, PriceList
from harness.stops import Stop
from harness.store.journal import Entry, append
from harness.store.observations import add_observations
from prime_context.wire.records import Usage
from reports.data.folder import encodable
from reports.data.schema import RATES, AttemptKey, CallRow, Caps, CostBasis, Observed

MOST_CALLS = 400
# What a call of unknown usage is taken to have written, for the caps alone.
GUESSED_OUTPUT = 4_000


@dataclass
class Budget:
    """The money of a whole run."""

    caps: Caps
    spent: float = 0.0
    halted: str | None = None
    """Why nothing more may be spent, however much is left."""

    def covers(self, more: float = 0.0) -> bool:
        return not self.halted and (self.caps.run_usd is None or self.spent + more < self.caps.run_usd)

    @property
    def exhausted(self) -> str | None:
        return None if self.covers() else self.halted or f"the run reached its budget of ${self.caps.run_usd:g}"

    def note(self, key: AttemptKey, entry: Entry) -> None:
        """Count a line that an attempt adds to its journal."""
        if entry.event == "ended":
            self.spent += entry.charge
        elif entry.event == "halted":
            self.halted = self.halted or entry.reason

    async def confirm(self, key: AttemptKey) -> None:
        """Wait until the run has stored those lines. Only a cluster's worker has to wait."""


@dataclass
class _Total:
    dollars: float = 0.0
    tokens: int = 0
    calls: int = 0

    def add(self, dollars: float, tokens: int) -> None:
        self.dollars += dollars
        self.tokens += tokens
        self.calls += 1

    def reaches(self, caps: Caps, most_calls: int | None) -> str | None:
        if caps.attempt_usd is not None and self.dollars >= caps.attempt_usd:
            return f"${caps.attempt_usd:g}"
        if caps.attempt_tokens is not None and self.tokens >= caps.attempt_tokens:
            return f"{caps.attempt_tokens:,} tokens"
        return f"{most_calls} model calls" if most_calls and self.calls >= most_calls else None


class Account:
    """One attempt's calls. Its journal has a line before each is forwarded and another when it ends."""

    def __init__(
        self,
        key: AttemptKey,
        endpoint: Endpoint,
        budget: Budget,
        folder: Path,
        most_calls: int | None = MOST_CALLS,
        prices: Mapping[str, str] | None = None,
    ) -> None:
        """`prices` are those that the arm gives for other models, by name."""
        self.key = key
        self.endpoint = endpoint
        self.folder = folder
        self.calls: list[CallRow] = []
        self._waits: list[tuple[float, float]] = []
        self._given = {name: GivenPrices.parse(text) for name, text in (prices or {}).items()}
        self._budget = budget
        self._all, self._answered = _Total(), _Total()
        self._most_calls = most_calls
        self._tries = 0

    @property
    def spent(self) -> float:
        """As the caps count it, with a guess for each call of unknown usage."""
        return self._all.dollars

    @property
    def waited(self) -> float:
        """Seconds lost to the provider's faults and rate limits, or to the gateway's holds."""
        return sum(end - start for start, end in self._waits)

    def note_wait(self, start: float, end: float) -> None:
        """Count a wait as soon as it is certain. Where calls wait side by side, the time is lost only once."""
        overlapping = [wait for wait in self._waits if wait[0] <= end and start <= wait[1]]
        moments = [start, end, *(moment for wait in overlapping for moment in wait)]
        self._waits = [wait for wait in self._waits if wait not in overlapping] + [(min(moments), max(moments))]

    def refusal(self) -> Stop | None:
        """Why no further call may be made."""
        caps = self._budget.caps
        if cap := self._answered.reaches(caps, self._most_calls):
            return Stop("cap", f"the attempt reached its cap of {cap}")
        if cap := self._all.reaches(caps, self._most_calls):
            return Stop("provider", f"calls that the provider broke off took the attempt to its cap of {cap}")
        if reason := self._budget.exhausted:
            return Stop("budget", reason)
        return None

    def prices_of(self, model: str) -> PriceList | None:
        if model == self.endpoint.name:
            return self.endpoint.prices
        return self._given.get(model) or self.endpoint.listed(model)

    def observe(self, kind: Observed, *values: str) -> None:
        if values:
            add_observations(self.folder, self.key, kind, *values)

    def halt_run(self, reason: str) -> None:
        """Keep every attempt of the run from making another call."""
        self._note(Entry(event="halted", number=0, reason=encodable(reason)))

    async def sent(self, call: Outbound) -> int:
        """Put a call on record before it is forwarded, and give the number of that try."""
        self._tries += 1
        number, row = self._tries, self._row(call, None, None, 0, "the harness stopped before the reply ended")
        self._note(Entry(event="sent", number=number, row=row, charge=self._cost(call.model, _guess(call))[0] or 0.0))
        await self._budget.confirm(self.key)
        return number

    def refused(self, number: int, reason: str) -> None:
        self._note(Entry(event="refused", number=number, reason=encodable(reason)))

    def charge(
        self, number: int, call: Outbound, usage: Usage | None, seconds: float, refusals: int, error: str | None
    ) -> None:
        """Record a call that the provider took. Unknown usage stays unknown, but is not free under the caps."""
        counted = usage or _guess(call)
        # An advisor of unknown price is charged to the caps at this model's.
        charge = self._cost(call.model, counted)[0] or self._cost(call.model, _with_advice(counted))[0] or 0.0
        for total in [self._all] if error else [self._all, self._answered]:
            total.add(charge, _with_advice(counted).total)
        self.calls.append(self._row(call, usage, seconds, refusals, error))
        self._note(Entry(event="ended", number=number, row=self.calls[-1], charge=charge))

    def _row(
        self, call: Outbound, usage: Usage | None, seconds: float | None, refusals: int, error: str | None
    ) -> CallRow:
        cost, basis = self._cost(call.model, usage) if usage else (None, None)
        tokens = usage and _with_advice(usage)
        other = self.prices_of(call.model) if call.model != self.endpoint.name else None
        rates: dict[str, Any] = dict(zip(RATES, other.rates.per_million, strict=True)) if other else {}
        return CallRow(
            **self.key.model_dump(),
            call=len(self.calls) + 1,
            purpose=encodable(call.purpose),
            model=encodable(call.model),
            seconds=seconds,
            refusals=refusals,
            cost_usd=cost,
            cost_basis=basis,
            input_tokens=tokens.input if tokens else None,
            cache_read_tokens=tokens.cache_read if tokens else None,
            cache_write_tokens=tokens.cache_write if tokens else None,
            output_tokens=tokens.output if tokens else None,
            warm_start=bool(usage and usage.cache_read and not self.calls),
            error=error and encodable(error),
            **rates,
        )

    def _cost(self, model: str, usage: Usage) -> tuple[float | None, CostBasis | None]:
        if usage.billed_usd is not None:
            return usage.billed_usd, "billed"
        if (prices := self.prices_of(model)) is None:
            return None, None
        cost = prices.cost(usage)
        for advisor, advice in usage.advisors:
            if not isinstance(prices, ListPrices):
                return None, None
            try:
                cost += replace(prices, model=advisor).cost(replace(advice, inference_geo=usage.inference_geo))
            except LookupError:
                return None, None
        return cost, "list_price" if self.endpoint.live else "simulated"

    def _note(self, entry: Entry) -> None:
        # The budget first: money is spent whether or not the disk has room to say so.
        self._budget.note(self.key, entry)
        append(self.folder, entry)


def _with_advice(usage: Usage) -> Usage:
    """With its advisors' tokens in its own buckets."""
    parts = [usage, *(advice for _, advice in usage.advisors)]
    counts = ((part.input, part.cache_read, part.cache_write, part.output) for part in parts)
    fresh, read, written, output = map(sum, zip(*counts, strict=True))
    return Usage(fresh, read, written, output)


def _guess(call: Outbound) -> Usage:
    return Usage(input=len(call.body) // 3, output=GUESSED_OUTPUT)
