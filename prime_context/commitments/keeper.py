"""Keeps one conversation's commitments, for any host."""

import asyncio
from collections.abc import Iterable
from typing import Protocol

from prime_context.commitments import observer, threads
from prime_context.commitments.ledger import Ledger, Record, digest
from prime_context.commitments.settings import ObserverSettings
from prime_context.errors import BadInput, plain
from prime_context.wire.records import Json


class CommitmentHost(Protocol):
    async def entries(self, after: str | None) -> Iterable[Json] | None:
        """The branch's entries after the given one, or from its root. None if that one is not on the branch."""

    async def append(self, data: Json) -> None:
        """Add a custom entry of the type `ENTRY` to the branch."""

    async def ask(self, purpose: str, system: str, prompt: str) -> str:
        """Call the observer's model, with no tools."""


class Keeper:
    def __init__(self, host: CommitmentHost, settings: ObserverSettings) -> None:
        self._host = host
        self._settings = settings
        self._ledger = Ledger()
        self._observers: set[asyncio.Task[None]] = set()
        self._reading, self._observing = asyncio.Lock(), asyncio.Lock()
        self._failure = ""

    async def user_turn(self) -> str | None:
        """The hidden message, of the type `BLOCK`, to add before a turn that the user began."""
        # A ledger that is one turn behind would ask for what has just been done.
        if not await self._settle(self._settings.patience):
            return None
        try:
            return (await self._current()).news()
        except BadInput:
            # `/threads` says why this ledger cannot be read.
            return None

    async def wake(self, text: str) -> None:
        """Note that a message which will be stored with the user's role is not the user's."""
        await self._host.append(Record(wake=digest(text)).data())

    def turn_ended(self) -> None:
        """Start the observer, which nothing waits for."""
        task = asyncio.create_task(self._observe(reconciling=False))
        self._observers.add(task)
        task.add_done_callback(self._observers.discard)

    async def command(self, line: str) -> str:
        """Run what follows `/threads`. Raises `BadInput` on a mistake."""
        words = line.split()
        settled = await self._settle(self._settings.patience)
        if words == ["reconcile"]:
            await self._observe(reconciling=True)
        elif words not in ([], ["all"]):
            request = threads.corrected(await self._current(), words)
            await self._host.append(Record(requests=[request]).data())
            return plain(threads.line(request))
        notes = [f"The observer's last call changed nothing: {self._failure}"] if self._failure else []
        notes += [] if settled else ["The observer is still reading the last turn."]
        return plain("\n".join([threads.listing(await self._current(), words == ["all"]), *notes]))

    async def close(self, hurry: bool = False) -> None:
        """A turn that is left unread is read with the next one, when the conversation is resumed."""
        await self._settle(self._settings.patience if hurry else self._settings.timeout_ms / 1000)
        for task in self._observers:
            task.cancel()
        await self._settle(None)

    async def _settle(self, seconds: float | None) -> bool:
        return not self._observers or not (await asyncio.wait(self._observers, timeout=seconds))[1]

    async def _current(self) -> Ledger:
        async with self._reading:
            if (entries := await self._host.entries(self._ledger.leaf)) is None:
                self._ledger = Ledger()
                entries = await self._host.entries(None)
            for entry in entries or ():
                self._ledger.add(entry)
            return self._ledger

    async def _observe(self, reconciling: bool) -> None:
        try:
            async with asyncio.timeout(self._settings.timeout_ms / 1000), self._observing:
                await self._consult(reconciling)
        except TimeoutError:
            self._failure = f"no answer in {self._settings.timeout_ms} ms"
        except Exception as error:  # whatever a host's model client raises, the conversation goes on
            self._failure = " ".join(str(error).split())[:300] or type(error).__name__

    async def _consult(self, reconciling: bool) -> None:
        ledger = await self._current()
        remarks = list(ledger.remarks) if reconciling else ledger.unread
        shown = list(ledger.requests.values()) if reconciling else ledger.pending
        # A turn that is under way, or was broken off, is read once it has a reply.
        while remarks and remarks[-1].speaker == "user":
            remarks.pop()
        if not remarks or not (shown or any(remark.speaker == "user" for remark in remarks)):
            return
        said = await self._host.ask(observer.PURPOSE, observer.SYSTEM, observer.prompt(shown, remarks))
        observed, self._failure = observer.read_answer(said), ""
        # Meanwhile the user may have moved to a branch that this turn is not on.
        if await self._current() is ledger:
            changed = list(observer.changes(observed, shown, ledger.requests, reconciling))
            await self._host.append(Record(requests=changed, through=remarks[-1].entry).data())
