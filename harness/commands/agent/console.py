"""The person at the terminal: what they type, and what they are shown."""

import asyncio
import contextlib
import os
import sys
import threading
from collections import deque

from arms.agent.extension import Extension
from arms.agent.session import Front
from prime_context.errors import plain
from prime_context.wire.outline import describe
from prime_context.wire.records import Assistant, Reply


def show(text: str) -> None:
    """Answers go to standard output, and all else to standard error."""
    print(plain(text), flush=True)


def note(text: str) -> None:
    print(plain(text), file=sys.stderr, flush=True)


def front_for(keyboard: "Keyboard | None") -> Front:
    plain_wait = keyboard.wait if keyboard else Front().wait

    async def wait(seconds: float) -> bool:
        if seconds:
            note(f"[nothing has changed; waiting {seconds:g} s]")
        return await plain_wait(seconds)

    return Front(show, keyboard.confirm if keyboard and keyboard.person else None, wait)


class Narrator(Extension):
    async def replied(self, reply: Reply, purpose: str) -> None:
        said, indent = reply.message, "  " * len(self.session.chain)
        if purpose == "compaction":
            note(f"{indent}[compacting]")
        elif purpose == "solve":
            if said.text and not self.session.chain[1:]:
                (note if said.calls else show)(said.text)
            for call in said.calls:
                note(indent + describe(Assistant(calls=(call,))).removeprefix("agent: "))


class Keyboard:
    """Reads lines all the time, so that one can end a wait and none typed earlier can pass for an answer."""

    def __init__(self) -> None:
        self.person = os.isatty(0)
        self._lines: deque[str] = deque()
        self._ended = False
        self._changed = asyncio.Event()
        self._answer: asyncio.Future[str | None] | None = None
        self._one_question = asyncio.Lock()
        threading.Thread(target=self._read, args=[asyncio.get_running_loop()], daemon=True).start()

    async def line(self) -> str | None:
        """None at the end of the input."""
        if self.person and not self._lines:
            print("> ", end="", file=sys.stderr, flush=True)
        while not (self._lines or self._ended):
            await self._change()
        return self._lines.popleft() if self._lines else None

    async def wait(self, seconds: float) -> bool:
        # The next line of a script is no reason to cut work short; only to stop waiting for it.
        if not seconds and not self.person:
            return True
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not self._lines:
                    await self._change()
        return not self._lines

    async def confirm(self, question: str) -> bool | None:
        async with self._one_question:
            if self._ended:
                return None
            self._answer = asyncio.get_running_loop().create_future()
            print(plain(f"{question}\nAllow it? [y/N] "), end="", file=sys.stderr, flush=True)
            answer = await self._answer
        return None if answer is None else answer.lower() in ("y", "yes")

    async def _change(self) -> None:
        self._changed.clear()
        await self._changed.wait()

    def _read(self, loop: asyncio.AbstractEventLoop) -> None:
        # Not sys.stdin, whose lock this thread would still hold when Python exits.
        with (
            contextlib.suppress(OSError, RuntimeError),
            open(0, encoding="utf-8-sig", errors="replace", closefd=False) as typed,
        ):
            for line in typed:
                loop.call_soon_threadsafe(self._receive, line.strip())
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(self._receive, None)

    def _receive(self, line: str | None) -> None:
        self._ended = line is None
        if self._answer and not self._answer.done():
            self._answer.set_result(line)
        elif line:
            self._lines.append(line)
        self._changed.set()
