"""Who has spent what, and whether they may spend more."""

import asyncio
import json
import secrets
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.gateway.models import Model, Upstream
from harness.gateway.sightings import SEEN_FILE, Sightings
from prime_context.wire.records import Usage
from reports.schema import AttemptKey, CallRow, Caps, CostBasis, Outcome

MOST_CALLS = 400
# What a call of unknown usage is taken to have written, for the caps alone.
GUESSED_OUTPUT = 4_000


@dataclass(frozen=True)
class Stop:
    """Why an attempt ended before its agent had finished."""

    outcome: Outcome
    reason: str


@dataclass
class Budget:
    caps: Caps
    spent: float = 0.0

    def covers(self, more: float = 0.0) -> bool:
        return self.caps.run_usd is None or self.spent + more < self.caps.run_usd


class Account:
    """One attempt's calls. Its journal has a line before each is forwarded and another when it ends."""

    def __init__(self, key: AttemptKey, model: Model, upstream: Upstream, budget: Budget, folder: Path) -> None:
        self.token = secrets.token_urlsafe(24)
        # Digits, because they come to the same number of tokens whatever they are.
        self.mark = f"{secrets.randbelow(10**12):012d}"
        self.model = model
        self.upstream = upstream
        self.calls: list[CallRow] = []
        self.spent = 0.0
        self.stop: Stop | None = None
        self.closed = False
        self.sightings = Sightings(folder / SEEN_FILE)
        self.in_flight: set[asyncio.Task[Any]] = set()
        self.waited = 0.0
        """Seconds lost to the provider's faults and rate limits, counted as soon as they are certain."""
        self._key = key
        self._budget = budget
        self._journal = folder / "calls.jsonl"
        self._tokens = 0
        self._tries = 0

    def refusal(self) -> Stop | None:
        caps = self._budget.caps
        if caps.attempt_usd is not None and self.spent >= caps.attempt_usd:
            return Stop("limit", f"the attempt reached its cap of ${caps.attempt_usd:g}")
        if caps.attempt_tokens is not None and self._tokens >= caps.attempt_tokens:
            return Stop("limit", f"the attempt reached its cap of {caps.attempt_tokens:,} tokens")
        if len(self.calls) >= MOST_CALLS:
            return Stop("limit", f"the attempt reached its cap of {MOST_CALLS} model calls")
        if not self._budget.covers():
            return Stop("interrupted", f"the run reached its budget of ${caps.run_usd:g}")
        return None

    def sent(self, purpose: str, size: int) -> int:
        self._tries += 1
        self._note("sent", self._tries, purpose=purpose, bytes=size)
        return self._tries

    def refused(self, number: int, reason: str) -> None:
        self._note("refused", number, reason=reason)

    def charge(
        self,
        number: int,
        purpose: str,
        usage: Usage | None,
        size: int,
        seconds: float,
        refusals: int,
        error: str | None,
    ) -> None:
        """Record a call that the provider took. Unknown usage stays unknown, but is not free under the caps."""
        cost, basis = self._cost(usage) if usage else (None, None)
        counted = usage or Usage(input=size // 3, output=GUESSED_OUTPUT)
        charge = self._cost(counted)[0] or 0.0
        self.spent += charge
        self._budget.spent += charge
        self._tokens += counted.total
        row = CallRow(
            **self._key.model_dump(),
            call=len(self.calls) + 1,
            purpose=purpose,
            model=self.model.name,
            seconds=seconds,
            refusals=refusals,
            cost_usd=cost,
            cost_basis=basis,
            input_tokens=usage.input if usage else None,
            cache_read_tokens=usage.cache_read if usage else None,
            cache_write_tokens=usage.cache_write if usage else None,
            output_tokens=usage.output if usage else None,
            warm_start=bool(usage and usage.cache_read and not self.calls),
            error=error,
        )
        self.calls.append(row)
        self._note("ended", number, row=row.model_dump())

    def _cost(self, usage: Usage) -> tuple[float | None, CostBasis | None]:
        if usage.billed_usd is not None:
            return usage.billed_usd, "billed"
        if self.model.prices is None:
            return None, None
        return self.model.prices.cost(usage), "list_price" if self.model.kind == "live" else "simulated"

    def _note(self, event: str, number: int, **fields: Any) -> None:
        with self._journal.open("a") as file:
            file.write(json.dumps({"event": event, "try": number, "time": time.time(), **fields}) + "\n")
