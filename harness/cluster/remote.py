"""A worker, as the run sees it."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.cluster import relay
from harness.cluster.channel import Channel, Unfit
from harness.cluster.messages import (
    Confirm,
    Confirmed,
    Finished,
    Interrupt,
    Noted,
    Order,
    Progress,
    Ready,
    Start,
    Unable,
    build,
)
from harness.cluster.transfer import Piece, Tree
from harness.gateway.accounts import Budget
from harness.run.experiment import Experiment, Setup
from harness.run.workers import Status
from harness.store.journal import append
from harness.store.records import attempt_name, save_result
from reports.data.schema import AttemptKey

WORKER_FILE = "worker.txt"


@dataclass
class _RemoteAttempt:
    """An attempt on the worker."""

    folder: Path
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    unanswered: dict[int, float] = field(default_factory=dict)
    """The guessed cost of each call in flight."""
    problem: OSError | None = None


class RemoteWorker:
    setup: Setup

    def __init__(self, channel: Channel, experiment: Experiment, budget: Budget) -> None:
        self.lost: str | None = None
        self.worst_lag = 0.0
        self._channel = channel
        self._folders = {task.name: task.folder for task in experiment.tasks}
        self._budget = budget
        self._attempts: dict[str, _RemoteAttempt] = {}
        self._progress: dict[AttemptKey, Status] = {}
        self._posted = asyncio.Event()

    async def prepare(self, trees: Sequence[Tree], order: Order) -> Ready:
        channel = self._channel
        await channel.open()
        if (theirs := await channel.next()) != build():
            raise Unfit(f"it has {theirs}, and this is {build()}; install the same code on both")
        for piece in (piece for tree in trees for piece in tree.pieces()):
            if channel.post(piece) > relay.MOST_BYTES:
                await channel.flush()
        channel.post(order)
        await channel.flush()
        if isinstance(answer := await channel.next(), Unable):
            raise Unfit(answer.reason)
        assert isinstance(answer, Ready)
        self.setup = answer.setup
        return answer

    async def serve(self) -> None:
        """Raises EOFError or OSError when the worker is lost, and Unfit when it gives up."""
        sender = asyncio.create_task(self._send_posted())
        try:
            while True:
                self._receive(await self._channel.next())
        finally:
            sender.cancel()

    def lose(self, reason: str) -> None:
        self.lost = self.lost or reason
        for attempt in self._attempts.values():
            # As a resume counts them: the provider may well bill what it was sent.
            self._budget.spent += sum(attempt.unanswered.values())
            attempt.unanswered.clear()
            attempt.ended.set()

    async def run(self, key: AttemptKey, folder: Path) -> None:
        folder.mkdir(parents=True)
        (folder / WORKER_FILE).write_text(f"{self._channel.address}\n")
        if self.lost:
            return
        self._attempts[attempt_name(key)] = attempt = _RemoteAttempt(folder)
        self._post(Start(key))
        try:
            await attempt.ended.wait()
        except asyncio.CancelledError:
            self._post(Interrupt(key))
            await attempt.ended.wait()
            raise
        finally:
            del self._attempts[attempt_name(key)]
        if attempt.problem:
            raise attempt.problem

    def under_way(self) -> dict[AttemptKey, Status]:
        return {key: status for key, status in self._progress.items() if attempt_name(key) in self._attempts}

    def _post(self, message: object) -> None:
        self._channel.post(message)
        self._posted.set()

    async def _send_posted(self) -> None:
        try:
            while await self._posted.wait():
                self._posted.clear()
                await self._channel.flush()
        except OSError:
            self._channel.drop()

    def _receive(self, message: object) -> None:
        match message:
            case Noted(key, entry):
                attempt = self._attempts[attempt_name(key)]
                self._budget.note(key, entry)
                attempt.unanswered[entry.number] = entry.charge * (entry.event == "sent")
                self._write(attempt, lambda: append(attempt.folder, entry))
            case Confirm(key):
                problem = self._attempts[attempt_name(key)].problem
                self._post(Confirmed(self._budget.spent, str(problem) if problem else None, self._budget.halted))
            case Piece() as piece if piece.kind != "link":
                attempt = self._attempts[piece.tree]
                self._write(attempt, lambda: piece.store(attempt.folder))
            case Finished(key, result):
                attempt = self._attempts[attempt_name(key)]
                if not attempt.problem:
                    self._write(attempt, lambda: save_result(attempt.folder, result, self._folders[key.task]))
                attempt.ended.set()
            case Progress(under_way, worst_lag):
                self._progress, self.worst_lag = under_way, worst_lag
            case Unable(reason):
                raise Unfit(reason)

    def _write(self, attempt: _RemoteAttempt, write: Callable[[], None]) -> None:
        """A full disk here is no fault of the worker."""
        try:
            write()
        except OSError as error:
            attempt.problem = attempt.problem or error
