"""`pcbench task record`: turns a passing attempt into its task's walkthrough."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from arms.protocols import TRANSCRIPT
from harness.attempt.unrecorded import BASELINE, play
from harness.errors import BadInput
from harness.models.recorder import Recorder, agreed_steps
from harness.models.walkthrough import SHELL_TOOL, Header, Step, Walkthrough
from harness.sandbox.choose import open_sandbox
from harness.store.records import load_result
from harness.tasks.contents import WALKTHROUGH
from harness.tasks.find import load_task
from harness.tasks.protocol import TaskContext
from prime_context.errors import plain
from prime_context.wire.content import WireError, arguments_object
from prime_context.wire.records import Assistant
from prime_context.wire.session import read_messages
from reports.data.folder import read_info, replacing

REPLAYS = 3


async def record(attempt: Path, author: str | None, tries: int, replace: bool, sandbox_name: str) -> bool:
    saved, model = load_result(attempt), read_info(attempt.resolve().parents[1]).model
    if saved.attempt.outcome != "pass" or saved.attempt.arm != BASELINE or model.kind == "scripted":
        raise BadInput(f"{attempt} cannot be recorded: it must be a pass under {BASELINE}, by a live or manual model")
    if model.kind == "manual" and not author:
        raise BadInput('say who played with --author, such as "Ada" or "model-authored"; reports quote it')
    task = load_task(Path(saved.task_folder))
    target = task.folder / WALKTHROUGH
    if target.exists() and not replace:
        raise BadInput(f"{target} exists; give --replace to overwrite it")
    try:
        steps = list(_steps(attempt / TRANSCRIPT))
    except (WireError, OSError) as error:
        raise BadInput(str(error)) from error

    recorders = [Recorder(steps) for _ in range(REPLAYS)]
    async with contextlib.aclosing(TaskContext(await open_sandbox(sandbox_name))) as context:
        prepared = await task.prepare(context)
        for number, recorder in enumerate(recorders, 1):
            result = await play(prepared, recorder)
            print(plain(f"Replay {number} of {REPLAYS}: {result.attempt.outcome} {result.why}".strip()), flush=True)
            if result.attempt.outcome != "pass":
                print("Nothing was written. A solve must not depend on its pauses or process ids; solve it again.")
                return False
    header = Header(author=author or f"model-authored ({model.name})", recorded_with=model.name, tries=tries)
    walkthrough = Walkthrough(header, agreed_steps(recorders))
    with replacing(target) as file:
        file.write(walkthrough.text().encode())
    evidence = sum(len(step.evidence) for step in walkthrough.steps)
    print(plain(f"Wrote {target}: {len(steps)} steps, {evidence} items of evidence"))
    return True


def _steps(transcript: Path) -> Iterator[Step]:
    """One step for each command, parallel ones included. Calls that the agent refused ran nothing, and are left out."""
    for message in read_messages(transcript):
        if not isinstance(message, Assistant):
            continue
        if not message.calls:
            yield Step(text=message.text)
        for position, call in enumerate(message.calls):
            arguments = arguments_object(call.arguments)
            command, timeout = arguments.get("command"), arguments.get("timeout")
            if call.name == SHELL_TOOL and isinstance(command, str) and isinstance(timeout, int | float | None):
                yield Step(text="" if position else message.text, command=command, timeout=timeout)
