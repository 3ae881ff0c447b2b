"""Replays a solve and notes, for each step, its evidence and whether it changed the workspace."""

from collections.abc import Sequence
from dataclasses import replace

from harness.models.evidence import find_evidence, readable
from harness.models.scripted import Scripted, step_results
from harness.models.shell_tools import shell_call
from harness.models.simulated import Move
from harness.models.walkthrough import Evidence, Step
from prime_context.wire.records import Request, ToolResult

FINGERPRINT = "find /workspace /tmp -printf '%p %s %T@\\n' 2>&1 | sort | sha256sum"


class Recorder(Scripted):
    def __init__(self, steps: Sequence[Step]) -> None:
        super().__init__(steps)
        self.evidence: dict[int, list[Evidence]] = {}
        self.unchanged: set[int] = set()

    async def move(self, request: Request) -> Move:
        number = self.position
        results = {message.call_id: message.text for message in request.messages if isinstance(message, ToolResult)}
        if f"before_{number - 1}" in results and results[f"before_{number - 1}"] == results[f"after_{number - 1}"]:
            self.unchanged.add(number - 1)
        message = (await super().move(request)).message
        if (command := self.steps[number].command) is None:
            return Move(message)
        shown = list(map(step_results(request), range(number)))
        said = [readable(message) for message in request.messages if not isinstance(message, ToolResult)]
        self.evidence[number] = list(find_evidence([command], shown, said))
        # The agent runs a reply's calls in order, so these two see the workspace on either side of the step.
        before, after = (shell_call(request, f"{when}_{number}", FINGERPRINT) for when in ("before", "after"))
        return Move(replace(message, calls=(before, *message.calls, after)))


def agreed_steps(recorders: Sequence[Recorder]) -> list[Step]:
    """The steps with what every replay found. What differs between replays, like a process id, is no evidence."""
    steps = []
    for number, step in enumerate(recorders[0].steps):
        first, *others = (recorder.evidence.get(number, []) for recorder in recorders)
        common = [item for item in first if all(item.text in {e.text for e in other} for other in others)]
        repeatable = all(number in recorder.unchanged for recorder in recorders)
        steps.append(step.model_copy(update={"evidence": common, "repeatable": repeatable}))
    return steps
