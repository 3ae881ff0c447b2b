"""`/goal`: holds an objective across turns, and waits longer and longer while nothing changes."""

import hashlib
from collections.abc import Mapping, Sequence

from arms.agent.extension import Command, CommandError, Extension, Origin, ToolError, Wake
from arms.agent.session import KernelFunction
from prime_context.intents import intent_of
from prime_context.wire.records import Assistant, Reply, ToolResult

WAITS = (0, 15, 30, 60, 120, 180)
"""Seconds before a continuation, by how many in a row have only repeated the one before."""
MOST_CHARACTERS = 4_000
STATE = "goal"
COMPLETE = "<goal_complete/>"
CONTINUATION = f"""\
<goal_context>
<objective>{{}}</objective>
Keep working towards this objective. If you are waiting for something, check it once and end your reply: you will be \
woken again. Once the objective is met, and only then, end your reply with {COMPLETE} on a line of its own.
</goal_context>"""


class Goal(Extension):
    _objective = ""
    _status: str | None = None
    """Read from the transcript when it is first needed."""
    _repeats = 0
    _previous: bytes | None = None
    """A digest of the last run's calls and results, if they only read."""

    def commands(self) -> Mapping[str, Command]:
        return {"/goal": self._command}

    def kernel_functions(self) -> Sequence[KernelFunction]:
        return [KernelFunction("goal.complete", (), "says that the objective of a goal is met", self._complete)]

    async def agent_start(self, origin: Origin) -> None:
        self._seen, self._read_only = hashlib.sha256(), True
        if origin == "user":
            self._repeats, self._previous = 0, None

    async def turn_end(self, reply: Reply, results: Sequence[ToolResult]) -> None:
        if self._active:
            for call, result in zip(reply.message.calls, results, strict=True):
                self._read_only = self._read_only and intent_of(call).read_only
                self._seen.update(ascii((call.name, call.arguments, result.text, result.images)).encode())

    async def agent_end(self, final: Assistant | None) -> None:
        if not self._active:
            return
        if final and COMPLETE in (line.strip() for line in final.text.splitlines()):
            await self._complete()
        elif not final or self.session.stopped:
            self.session.front.say(self._set("paused"))
        else:
            seen = self._seen.digest() if self._read_only else None
            self._repeats, self._previous = self._repeats + 1 if seen and seen == self._previous else 0, seen

    async def wake(self) -> Wake | None:
        delay = WAITS[min(self._repeats, len(WAITS) - 1)]
        return Wake("goal_context", CONTINUATION.format(self._objective), delay) if self._active else None

    async def moved(self) -> None:
        self._status = None

    @property
    def _active(self) -> bool:
        return self._current() == "active"

    def _current(self) -> str:
        if self._status is None:
            state = [{}, *self.session.transcript.custom(STATE)][-1]
            self._objective, self._status = str(state.get("objective", "")), str(state.get("status", "cleared"))
        return self._status

    async def _command(self, words: str) -> str:
        status, change = self._current(), {"pause": "paused", "resume": "active", "clear": "cleared"}.get(words)
        if words in ("", "status"):
            return "There is no goal." if status == "cleared" else f"Goal {status}: {self._objective}"
        if change and status == "cleared":
            raise CommandError(f"there is no goal to {words}")
        if len(words) > MOST_CHARACTERS:
            raise CommandError(f"an objective may have up to {MOST_CHARACTERS:,} characters")
        if not change:
            self._objective = words
        return self._set(change or "active")

    async def _complete(self) -> str:
        if not self._active:
            raise ToolError("no goal is active")
        self.session.front.say(said := self._set("complete"))
        return said

    def _set(self, status: str) -> str:
        self._status, self._repeats, self._previous = status, 0, None
        self.session.transcript.add_custom(STATE, {"format": 1, "objective": self._objective, "status": status})
        return f"Goal {status}: {self._objective}"
