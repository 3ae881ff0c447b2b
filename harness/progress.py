"""Shows a run as it goes: a line for each finished attempt and, in a terminal, a live table of those under way."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from harness.records import Result
from harness.schedule import Schedule
from harness.terminal import plain

STYLES = {"pass": "green", "error": "yellow", "interrupted": "yellow"}
TICK = 0.05


class Progress:
    def __init__(self, planned: int, simulated: bool) -> None:
        self.worst_lag = 0.0
        """The longest that the event loop was held up, in seconds."""
        self._planned = planned
        self._settled: set[tuple[str, str, int]] = set()
        self._money = "${:.3f} simulated" if simulated else "${:.3f}"
        self._simulated = simulated
        self._console = Console(highlight=False, soft_wrap=True)

    def finished(self, result: Result) -> None:
        row = result.attempt
        if row.outcome not in ("error", "interrupted"):
            self._settled.add((row.task, row.arm, row.repeat))
        facts = [
            f"{row.model_calls} calls",
            "cost unknown" if row.cost_usd is None else self._money.format(row.cost_usd),
        ]
        facts += [] if self._simulated else [f"{row.agent_seconds or 0:.0f} s"]
        why = f": {' '.join(result.why.split())[:200]}" if result.why else ""
        count = f"[{len(self._settled):{len(str(self._planned))}}/{self._planned}] "
        outcome = (row.outcome, STYLES.get(row.outcome, "red"))
        self._console.print(Text.assemble(count, outcome, plain(f" {row.task} {row.arm} ({', '.join(facts)}){why}")))

    @contextlib.asynccontextmanager
    async def watching(self, schedule: Schedule) -> AsyncIterator[None]:
        live = Live(console=self._console, auto_refresh=False, transient=True) if self._console.is_terminal else None
        with live or contextlib.nullcontext():
            watcher = asyncio.create_task(self._watch(schedule, live))
            try:
                yield
            finally:
                watcher.cancel()

    async def _watch(self, schedule: Schedule, live: Live | None) -> None:
        started = time.monotonic()
        while True:
            if live:
                live.update(self._picture(schedule, time.monotonic() - started), refresh=True)
            for _ in range(10):
                due = time.monotonic() + TICK
                await asyncio.sleep(TICK)
                self.worst_lag = max(self.worst_lag, time.monotonic() - due)

    def _picture(self, schedule: Schedule, seconds: float) -> Group:
        table = Table.grid(padding=(0, 2))
        for attempt in schedule.running:
            calls, spent = (len(attempt.account.calls), attempt.account.spent) if attempt.account else (0, 0.0)
            cells = (attempt.key.task, attempt.key.arm, attempt.doing, f"{calls} calls", self._money.format(spent))
            table.add_row(*(Text(plain(cell)) for cell in cells))
        total = Table.grid(padding=(0, 2))
        total.add_row(
            ProgressBar(self._planned, len(self._settled), width=24),
            f"{len(self._settled)}/{self._planned}",
            f"{seconds // 60:.0f}:{int(seconds % 60):02}",
            self._money.format(schedule.bench.budget.spent),
        )
        return Group("", table, total)
