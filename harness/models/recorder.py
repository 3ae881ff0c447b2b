"""Replays a solve and notes, for each step, its evidence and whether it changed the workspace."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from harness.models.scripted import Scripted, readable, step_call_id
from harness.models.shell_tools import shell_call
from harness.models.simulated import Move
from harness.models.walkthrough import Evidence, Step
from prime_context.wire.records import Message, Request, ToolResult

SHORTEST_LINE = 20
SHORTEST_WORD = 6
# Identifiers, codes, hashes and paths.
WORD = re.compile(r"[\w@][\w.@/:-]*\w|\w")
CODE_LIKE = re.compile(r"[_\d/.@]|[a-z][A-Z]")
FINGERPRINT = "find /workspace /tmp -printf '%p %s %T@\\n' 2>&1 | sort | sha256sum"


def mentions(command: str) -> list[str]:
    """The lines, identifiers and paths in a command."""
    lines = (line.strip() for line in command.split("\n"))
    words = (part for word in WORD.findall(command) for part in (word, *re.split(r"[./:]", word)))
    found = {line for line in lines if len(line) >= SHORTEST_LINE}
    return sorted(found | {word for word in words if len(word) >= SHORTEST_WORD and CODE_LIKE.search(word)})


def evidence_for(command: str, messages: Sequence[Message], steps: int) -> Iterator[Evidence]:
    """What a command mentions that this request shows in a result of its first `steps` steps, and nowhere else."""
    said = "\n".join(readable(message) for message in messages if not isinstance(message, ToolResult))
    results = {message.call_id: message.text for message in messages if isinstance(message, ToolResult)}
    newest_first = [(step, results.get(step_call_id(step), "")) for step in reversed(range(steps))]
    for item in mentions(command):
        if item not in said:
            for step, text in newest_first:
                if (at := text.find(item)) >= 0:
                    yield Evidence(text=item, step=step, line=text.count("\n", 0, at) + 1)
                    break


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
        self.evidence[number] = list(evidence_for(command, request.messages, number))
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
