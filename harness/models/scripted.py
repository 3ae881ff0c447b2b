"""Plays a walkthrough, but takes no step whose evidence the arm has hidden."""

from collections.abc import Callable, Sequence

from arms.protocols import RECOVERY_TOOL
from harness.models.evidence import Recovery, hidden
from harness.models.shell_tools import shell_call, waiting_call
from harness.models.simulated import Move, Player, ScriptFailed
from harness.models.walkthrough import Evidence, Step
from prime_context.wire.records import Assistant, Request, ToolCall, ToolResult


def step_results(request: Request) -> Callable[[int], str]:
    """Gives a step's result as this request shows it."""
    results = {message.call_id: message.text for message in request.messages if isinstance(message, ToolResult)}
    return lambda step: results.get(f"call_{step}", "")


class Scripted(Player):
    def __init__(self, steps: Sequence[Step], finish: str | None = None) -> None:
        self.steps = steps
        self.finish = finish
        """A command to end each stage with, for an agent that takes no plain reply."""
        self.position = 0
        self._recovery = Recovery()

    async def move(self, request: Request) -> Move:
        if waiting := waiting_call(request):
            return Move(Assistant(calls=(waiting,)))
        if self.position == len(self.steps):
            raise ScriptFailed("the arm asked for more than the walkthrough holds")
        step = self.steps[self.position]
        if missing := self._missing(request):
            return self._recover(request, missing)
        command = self.finish if step.command is None else step.command
        calls = () if command is None else (shell_call(request, f"call_{self.position}", command, step.timeout),)
        self.position += 1
        self._recovery.next_reply()
        return Move(Assistant(step.text, calls))

    def _missing(self, request: Request) -> list[Evidence]:
        return hidden(self.steps[self.position].evidence, request.messages, step_results(request))

    def _recover(self, request: Request, missing: Sequence[Evidence]) -> Move:
        def repeat(number: int, call_id: str) -> ToolCall | None:
            step = self.steps[number]
            if step.command and step.repeatable:
                return shell_call(request, call_id, step.command, step.timeout)
            return None

        has_tool = any(tool.name == RECOVERY_TOOL for tool in request.tools)
        if calls := self._recovery.calls(missing, step_results(request), has_tool, repeat):
            return Move(Assistant(calls=calls), recovery=True)
        item = missing[0]
        raise ScriptFailed(
            f"lost evidence: step {self.position + 1} needs {item.text[:80]!r}, which step {item.step + 1} printed"
        )


class Rehearsal(Scripted):
    """Plays on even when evidence is hidden, and notes which of it each request did show."""

    def __init__(self, steps: Sequence[Step], finish: str | None) -> None:
        super().__init__(steps, finish)
        self.shown = list(steps)

    def _missing(self, request: Request) -> list[Evidence]:
        step, missing, result = self.steps[self.position], super()._missing(request), step_results(request)
        evidence = []
        for item in (item for item in step.evidence if item not in missing):
            # Hosts cut and wrap output in their own ways, which moves its lines.
            before, found, _ = result(item.step).partition(item.text)
            evidence.append(item.model_copy(update={"line": before.count("\n") + 1}) if found else item)
        self.shown[self.position] = step.model_copy(update={"evidence": evidence})
        return []
