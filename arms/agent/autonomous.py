"""`/autonomous`: after each of the user's messages, goes on until a gate command passes or a limit is reached."""

import asyncio
import re
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence

from arms.agent.extension import Command, CommandError, Extension, Origin, Wake
from arms.protocols import Shell
from prime_context.wire.records import Assistant, Reply, ToolResult

LIMITS = {"maxTurns": 12, "maxContinuations": 3, "maxTokens": 80_000, "timeoutMs": 1_800_000}
GATE_SECONDS = 300
GATE_BYTES_READ, GATE_CHARACTERS = 2**20, 6_000
USAGE = f"use /autonomous on {' '.join(f'[{name}=N]' for name in LIMITS)} [gate=COMMAND], off or status"
GO_ON = "<autonomous>Nobody is there to answer. Carry on with whatever remains of the work.</autonomous>"
GATE_FAILED = "<autonomous>The work is done when this command passes:\n{}\nIt {}:\n{}\nCarry on.</autonomous>"


class Autonomous(Extension):
    def __init__(self, shell: Shell) -> None:
        self.gave_up = False
        """Whether the latest stretch of work ended at a limit."""
        self._shell = shell
        self._limits: dict[str, int] = {}
        self._gate = ""
        self._used: Counter[str] = Counter()
        self._timer: asyncio.TimerHandle | None = None
        """Set while a stretch of work is under way."""
        self._reached: str | None = None
        self._next: Wake | None = None

    def commands(self) -> Mapping[str, Command]:
        return {"/autonomous": self._command}

    async def agent_start(self, origin: Origin) -> None:
        self._used["maxContinuations"] += origin == "wake"
        self._next = None
        if self._limits and (origin == "user" or not self._timer):
            self._end()
            self._used, self._reached, self.gave_up = Counter(), None, False
            self._timer = asyncio.get_running_loop().call_later(self._limits["timeoutMs"] / 1000, self._time_out)

    async def replied(self, reply: Reply, purpose: str) -> None:
        self._used["maxTurns"] += purpose == "solve"
        self._used["maxTokens"] += _fresh_tokens(reply)

    def child_replied(self, reply: Reply) -> None:
        """One cell can keep children at work for long, so the limit cannot wait for its end."""
        self._used["maxTokens"] += _fresh_tokens(reply)
        if self._timer:
            self._stop_at("maxTokens")

    async def turn_end(self, reply: Reply, results: Sequence[ToolResult]) -> None:
        if not self._timer:
            return
        if results or reply.stop == "length":
            self._stop_at("maxTurns", "maxTokens")
            return
        # Within the run, so that the time limit and the user's interrupt reach the gate too.
        failure = await self._try_gate() if self._gate else GO_ON
        if failure is None:
            self._end("Autonomous work is done: the gate passed.")
        elif not self._stop_at("maxTurns", "maxTokens", "maxContinuations"):
            self._next = Wake("autonomous", failure)

    async def agent_end(self, final: Assistant | None) -> None:
        if self._timer and not self._next:
            self._conclude()

    async def wake(self) -> Wake | None:
        return self._next

    async def close(self) -> None:
        self._end()

    async def _command(self, words: str) -> str:
        settings, *gate = re.split(r"(?:^|\s)gate=", words, maxsplit=1)
        action, *pairs = settings.split() or ["status"]
        given = [re.fullmatch(rf"({'|'.join(LIMITS)})=([1-9][0-9]{{0,11}})", pair) for pair in pairs]
        if (
            action not in ("on", "off", "status")
            or not all(given)
            or gate == [""]
            or (action != "on" and (gate or pairs))
        ):
            raise CommandError(USAGE)
        if action != "status":
            self._end()
            self._limits = LIMITS | {match[1]: int(match[2]) for match in given if match} if action == "on" else {}
            self._gate = "".join(gate)
        state = " ".join(f"{name}={limit}" for name, limit in self._limits.items())
        return f"Autonomous is on: {state} gate={self._gate or '(none)'}" if state else "Autonomous is off."

    async def _try_gate(self) -> str | None:
        """What to tell the model, unless the gate passes."""
        with tempfile.TemporaryFile() as file:
            ended = await self._shell.run(self._gate, file, GATE_SECONDS)
            file.seek(max(file.tell() - GATE_BYTES_READ, 0))
            printed = file.read().decode(errors="replace").replace("\0", "\ufffd")
        if not (ended.status or ended.killed_for):
            return None
        # Redacted before it is cut, since half of a secret matches nothing.
        end = (await self.session.admit(printed))[-GATE_CHARACTERS:]
        return GATE_FAILED.format(self._gate, "timed out" if ended.killed_for == "time" else "failed", end)

    def _stop_at(self, *names: str) -> bool:
        self._reached = next((name for name in names if self._used[name] >= self._limits[name]), self._reached)
        if self._reached:
            self.session.stop()
        return bool(self._reached)

    def _time_out(self) -> None:
        self._reached, self._next = "timeoutMs", None
        if self.session.work:
            self.session.stop()
        else:
            self._conclude()

    def _conclude(self) -> None:
        self.gave_up = bool(self._reached)
        why = f"{self._reached}={self._limits[self._reached]} was reached" if self._reached else "it was interrupted"
        self._end(f"Autonomous work stopped: {why}.")

    def _end(self, report: str = "") -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self._next = None
        if report:
            self.session.front.say(report)


class ChildTokens(Extension):
    """Counts a child's tokens toward the limit of the agent that the user spoke to."""

    def __init__(self, autonomous: Autonomous) -> None:
        self._autonomous = autonomous

    async def replied(self, reply: Reply, purpose: str) -> None:
        self._autonomous.child_replied(reply)


def _fresh_tokens(reply: Reply) -> int:
    return reply.usage.total - reply.usage.cache_read if reply.usage else 0
