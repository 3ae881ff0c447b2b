"""pcbench's process on a worker. It obeys the run over standard input and output, and ends when its input does."""

import asyncio
import contextlib
import os
import shutil
import signal
import sys
import tempfile
from collections import deque
from pathlib import Path

from harness.attempt.outcome import settle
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
    frame,
    read_message,
)
from harness.cluster.transfer import Piece, Tree, unpack
from harness.errors import BadInput, Fault
from harness.gateway.accounts import Budget
from harness.run.experiment import Experiment
from harness.run.workers import LocalWorker
from harness.sandbox.files import mountable_folder
from harness.scratch import temporary_files_in_scratch
from harness.store.journal import JOURNAL, Entry
from harness.store.records import RESULT_FILE, Result, attempt_name
from prime_context.user_files import FileError
from reports.data.schema import AttemptKey, Caps

PROGRESS_SECONDS = 1


class _Pipe:
    """Messages to and from the run. Once the run has gone, those that are sent are dropped."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader = reader
        self.writer = writer

    @classmethod
    async def open(cls) -> "_Pipe":
        loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()
        # Whatever else prints goes to the worker's log.
        output = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)
        await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), sys.stdin)
        transport, flow = await loop.connect_write_pipe(
            lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), output
        )
        transport.set_write_buffer_limits(0)
        return cls(reader, asyncio.StreamWriter(transport, flow, None, loop))

    def post(self, message: object) -> None:
        if not self.writer.is_closing():
            self.writer.write(frame(message))

    async def say(self, message: object) -> None:
        self.post(message)
        with contextlib.suppress(ConnectionError):
            await self.writer.drain()


class _SharedBudget(Budget):
    """No call is forwarded until the run has put it on record, and has said what all the workers have spent."""

    def __init__(self, caps: Caps, pipe: _Pipe) -> None:
        super().__init__(caps)
        self._pipe = pipe
        self._asked: deque[asyncio.Future[Confirmed]] = deque()

    def note(self, key: AttemptKey, entry: Entry) -> None:
        super().note(key, entry)
        self._pipe.post(Noted(key, entry))

    async def confirm(self, key: AttemptKey) -> None:
        self._asked.append(answer := asyncio.get_running_loop().create_future())
        self._pipe.post(Confirm(key))
        if problem := (await answer).problem:
            raise OSError(problem)

    def hear(self, answer: Confirmed) -> None:
        self.spent = max(self.spent, answer.spent)
        self.halted = self.halted or answer.halted
        if not (asked := self._asked.popleft()).cancelled():
            asked.set_result(answer)


class _Server:
    def __init__(self, pipe: _Pipe, worker: LocalWorker, budget: _SharedBudget) -> None:
        self._pipe = pipe
        self._worker = worker
        self._budget = budget
        self._running: dict[AttemptKey, asyncio.Task[None]] = {}

    async def serve(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._report())
            while True:
                match await read_message(self._pipe.reader):
                    case Start(key):
                        folder = Path(tempfile.mkdtemp(), "attempt")
                        self._running[key] = asyncio.create_task(self._worker.run(key, folder))
                        group.create_task(self._deliver(key, folder))
                    case Interrupt(key) if key in self._running:
                        self._running[key].cancel()
                    case Confirmed() as answer:
                        self._budget.hear(answer)

    async def _deliver(self, key: AttemptKey, folder: Path) -> None:
        work = self._running[key]
        try:
            await asyncio.wait([work])
        finally:
            # Only once: a second cancellation would cut short the removal of containers.
            if not work.cancelling():
                work.cancel()
            await asyncio.wait([work])
            del self._running[key]
        if not work.cancelled():
            work.result()
        folder.mkdir(exist_ok=True)
        result = settle(folder, key, folder, "the harness stopped")
        # The run has kept its own journal, and saves the result last.
        for piece in Tree(attempt_name(key), folder, (JOURNAL, RESULT_FILE)).pieces():
            await self._pipe.say(piece)
        await self._pipe.say(Finished(key, Result(attempt=result.attempt, calls=result.calls, checks=result.checks)))
        shutil.rmtree(folder.parent, ignore_errors=True)

    async def _report(self) -> None:
        while True:
            await self._pipe.say(Progress(self._worker.under_way(), self._worker.worst_lag))
            await asyncio.sleep(PROGRESS_SECONDS)


async def _receive(pipe: _Pipe, folder: Path) -> Experiment:
    while isinstance(message := await read_message(pipe.reader), Piece):
        message.store(folder / message.tree)
    assert isinstance(message, Order)
    return unpack(message, folder)


async def main() -> None:
    pipe = await _Pipe.open()
    await pipe.say(build())
    try:
        with temporary_files_in_scratch(), mountable_folder() as folder:
            experiment = await _receive(pipe, folder)
            budget = _SharedBudget(experiment.caps, pipe)
            async with LocalWorker.open(experiment, budget) as worker:
                await pipe.say(Ready(worker.setup, experiment.describe(worker.setup)))
                await _Server(pipe, worker, budget).serve()
    except* EOFError:
        pass
    except* (BadInput, FileError, Fault, OSError) as errors:
        await pipe.say(Unable(str(errors.exceptions[0])))


if __name__ == "__main__":
    # Ctrl-C at the worker's terminal is for dask, whose end then ends this process in good order.
    signal.signal(signal.SIGINT, lambda *_: None)
    asyncio.run(main())
