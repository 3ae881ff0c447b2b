"""Plays a walkthrough, but takes no step whose evidence the arm has hidden."""

import json
import re
from collections.abc import Callable, Sequence
from itertools import groupby

from arms.protocols import RECOVERY_TOOL
from harness.models.shell_tools import shell_call
from harness.models.simulated import Move, Player, ScriptFailed
from harness.models.walkthrough import Evidence, Step
from harness.store.turns import RECOVERY_ID
from prime_context.wire.content import arguments_object
from prime_context.wire.records import Assistant, Json, Message, Request, ToolCall, ToolResult

OBSERVATION = re.compile(r'\bid="(obs_\d+)"')
LINES_AROUND = 10

Remedy = Callable[[Request, Sequence[Evidence]], list[ToolCall]]


def step_call_id(step: int) -> str:
    return f"call_{step}"


def readable(message: Message) -> str:
    """What a model can take from a message. Its own questions to the recovery tool tell it nothing."""
    calls = message.calls if isinstance(message, Assistant) else ()
    values = (arguments_object(call.arguments).values() for call in calls if call.name != RECOVERY_TOOL)
    return "\n".join([message.text, *(str(value) for each in values for value in each)])


class Scripted(Player):
    def __init__(self, steps: Sequence[Step], finish: str | None = None) -> None:
        self.steps = steps
        self.finish = finish
        """A command to end each stage with, for an agent that takes no plain reply."""
        self.position = 0
        self._remedies = self._all_remedies()
        self._recoveries = 0

    async def move(self, request: Request) -> Move:
        if self.position == len(self.steps):
            raise ScriptFailed("the arm asked for more than the walkthrough holds")
        step = self.steps[self.position]
        if missing := self._missing(request):
            return self._recover(request, missing)
        command = self.finish if step.command is None else step.command
        calls = () if command is None else (shell_call(request, step_call_id(self.position), command, step.timeout),)
        self.position += 1
        self._remedies = self._all_remedies()
        return Move(Assistant(step.text, calls))

    def _missing(self, request: Request) -> list[Evidence]:
        evidence = self.steps[self.position].evidence
        visible = "\n".join(map(readable, request.messages)) if evidence else ""
        return [item for item in evidence if item.text not in visible]

    def _all_remedies(self) -> list[Remedy]:
        return [self._read, self._search, self._repeat]

    def _recover(self, request: Request, missing: Sequence[Evidence]) -> Move:
        """Each remedy that applies gets one turn."""
        offered = any(tool.name == RECOVERY_TOOL for tool in request.tools)
        while self._remedies:
            calls = self._remedies.pop(0)(request, missing)
            if calls and (offered or calls[0].name != RECOVERY_TOOL):
                return Move(Assistant(calls=tuple(calls)), recovery=True)
        item = missing[0]
        raise ScriptFailed(
            f"lost evidence: step {self.position + 1} needs {item.text[:80]!r}, which step {item.step + 1} printed"
        )

    def _read(self, request: Request, missing: Sequence[Evidence]) -> list[ToolCall]:
        """Where a result names its observation, read the lines that hold what is missing."""
        results = {message.call_id: message.text for message in request.messages if isinstance(message, ToolResult)}
        calls = []
        for step, items in groupby(sorted(missing, key=lambda item: item.step), lambda item: item.step):
            if named := OBSERVATION.search(results.get(step_call_id(step), "")):
                lines = [item.line for item in items]
                span = {"startLine": max(min(lines) - LINES_AROUND, 1), "endLine": max(lines) + LINES_AROUND}
                calls.append(self._ask({"action": "read", "id": named[1], **span}))
        return calls

    def _search(self, request: Request, missing: Sequence[Evidence]) -> list[ToolCall]:
        # The query is one character short, so that an echo of it cannot pass for the item.
        return [self._ask({"action": "search", "query": item.text[:-1]}) for item in missing]

    def _repeat(self, request: Request, missing: Sequence[Evidence]) -> list[ToolCall]:
        sources = (self.steps[number] for number in sorted({item.step for item in missing}))
        repeatable = ((step.command, step.timeout) for step in sources if step.command and step.repeatable)
        return [shell_call(request, self._recovery_id(), *step) for step in repeatable]

    def _ask(self, arguments: Json) -> ToolCall:
        return ToolCall(self._recovery_id(), RECOVERY_TOOL, json.dumps(arguments, ensure_ascii=False))

    def _recovery_id(self) -> str:
        self._recoveries += 1
        return f"{RECOVERY_ID}{self._recoveries}"


class Rehearsal(Scripted):
    """Plays on even when evidence is hidden, and notes which of it each request did show."""

    def __init__(self, steps: Sequence[Step], finish: str | None) -> None:
        super().__init__(steps, finish)
        self.shown = list(steps)

    def _missing(self, request: Request) -> list[Evidence]:
        step, hidden = self.steps[self.position], super()._missing(request)
        results = {message.call_id: message.text for message in request.messages if isinstance(message, ToolResult)}
        evidence = []
        for item in (item for item in step.evidence if item not in hidden):
            # Hosts cut and wrap output in their own ways, which moves its lines.
            before, found, _ = results.get(step_call_id(item.step), "").partition(item.text)
            evidence.append(item.model_copy(update={"line": before.count("\n") + 1}) if found else item)
        self.shown[self.position] = step.model_copy(update={"evidence": evidence})
        return []
