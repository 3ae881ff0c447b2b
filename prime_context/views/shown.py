"""The results of the request being built, as far as it has come."""

from collections.abc import Sequence
from dataclasses import replace

from prime_context.archive.journal import ARGUMENTS, Observation, Source
from prime_context.views.history import Exchange, Horizon
from prime_context.views.line_index import LineIndex
from prime_context.wire.prefix import common_length
from prime_context.wire.records import ToolResult


class Shown:
    """It lasts from one request to the next, which nearly always begins with the same results."""

    def __init__(self) -> None:
        self.exchanges: list[Exchange] = []
        self.observations: list[Observation | None] = []
        """None for a result that is not archived, and so goes through whole."""
        self.results: list[ToolResult] = []
        self._look_from(Horizon())

    def _look_from(self, horizon: Horizon) -> None:
        self._line_index, self._horizon = LineIndex(), horizon
        # The first result and the first call that it has yet to take in.
        self._indexed, self._calls = horizon

    def __len__(self) -> int:
        return len(self.results)

    def keep_common(self, exchanges: Sequence[Exchange]) -> None:
        """Forget all but what a new request begins with."""
        common = common_length(self.exchanges, exchanges)
        del self.exchanges[common:], self.observations[common:], self.results[common:]
        if len(self) < self._calls:
            self._look_from(Horizon())

    def add(self, exchange: Exchange, observation: Observation | None) -> None:
        result = exchange.result
        if observation and observation.view is not None:
            result = replace(result, text=observation.view)
        if observation and observation.image_note:
            result = replace(result, text=f"{result.text}\n{observation.image_note}".lstrip("\n"), images=())
        self.exchanges.append(exchange)
        self.observations.append(observation)
        self.results.append(result)

    def admits(self, observation: Observation) -> bool:
        """Whether a view may come next: all that it points to is where it was."""
        return observation.place in (None, len(self)) and all(map(self._holds, observation.sources))

    def _holds(self, source: Source) -> bool:
        if not source.distance:
            return True
        held = self.observations[-source.distance] if source.distance <= len(self) else None
        return held is not None and held.number == source.number and source.edition in (ARGUMENTS, held.edition)

    def line_index(self, exchange: Exchange, observation: Observation, horizon: Horizon) -> LineIndex:
        """All that stands between the horizon and the result that comes next, its own call included."""
        if horizon != self._horizon:
            self._look_from(horizon)
        for place in range(self._indexed, len(self)):
            if earlier := self.observations[place]:
                if place >= self._calls:
                    self._line_index.add_call(place, self.exchanges[place], earlier)
                self._line_index.add_result(place, self.exchanges[place], earlier)
        if len(self) >= horizon.call:
            self._line_index.add_call(len(self), exchange, observation)
        self._indexed, self._calls = len(self), max(horizon.call, len(self) + 1)
        return self._line_index
