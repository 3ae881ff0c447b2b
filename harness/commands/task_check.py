"""`pcbench task check`."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Sequence
from functools import partial

from harness.attempt.unrecorded import play
from harness.errors import BadInput, Fault
from harness.models.scripted import Scripted
from harness.models.walkthrough import read_walkthrough
from harness.sandbox.choose import open_sandbox
from harness.tasks.contents import WALKTHROUGH
from harness.tasks.find import survey_tasks
from harness.tasks.harbor.proof import PARTS as HARBOR_PARTS
from harness.tasks.kit.proof import PROOFS
from harness.tasks.protocol import Finding, Network, PreparedTask, Proof, Task, TaskContext, Unfit
from prime_context.errors import plain
from prime_context.user_files import FileError, suggestion
from reports.text import plural

PARTS = list(dict.fromkeys([*PROOFS, *HARBOR_PARTS, "walkthrough"]))


async def check_tasks(
    references: Sequence[str],
    only: str | None,
    sandbox_name: str,
    concurrency: int,
    network: Network = "none",
    pass_env: Sequence[str] = (),
) -> bool:
    parts = [part.strip() for part in only.split(",")] if only else PARTS
    for part in parts:
        if part not in PARTS:
            raise BadInput(f"--only: unknown part `{part}`; {suggestion(part, PARTS)}")
    (tasks, left_out), slots = survey_tasks(references), asyncio.Semaphore(concurrency)

    async def check(task: Task) -> bool:
        async with slots, contextlib.aclosing(TaskContext(sandbox, None, network, pass_env)) as context:
            try:
                lines, sound = await _check_task(await task.prepare(context), skip=set(PARTS) - set(parts))
            except Unfit as reason:
                lines, sound = [f"  {reason}"], False
        return _show(task.name, lines, sound)

    sandbox = await open_sandbox(sandbox_name)
    print(f"Checking {plural(len(tasks) + len(left_out), 'task')} on {sandbox.backend.name}", flush=True)
    sound = [_show(name, [f"  {reason}"], False) for name, reason in left_out.items()]
    sound += await asyncio.gather(*map(check, tasks))
    print(f"Sound: {sum(sound)} of {len(sound)}")
    return all(sound)


def _show(name: str, lines: Sequence[str], sound: bool) -> bool:
    print("\n".join(map(plain, [f"{name}: {'ok' if sound else 'FAILED'}", *lines])), flush=True)
    return sound


async def _check_task(prepared: PreparedTask, skip: set[str]) -> tuple[list[str], bool]:
    try:
        proofs: dict[str, Proof] = {**prepared.proofs(), "walkthrough": partial(_walkthrough, prepared)}
    except Fault as fault:
        return [f"  {fault}"], False
    lines, sound = list[str](), True
    for part in (part for part in proofs if part not in skip):
        started = time.monotonic()
        try:
            findings = [finding async for finding in proofs[part]()]
        except (Fault, FileError) as error:
            # The later parts would only meet the same fault.
            return [*lines, f"  {part:<12}FAILED", f"    {error}"], False
        failed = any(finding.complaint for finding in findings)
        sound &= not failed
        lines.append(f"  {part:<12}{'FAILED' if failed else 'ok':<7}{time.monotonic() - started:5.1f} s")
        lines += [f"    {'! ' if finding.complaint else ''}{finding.text}" for finding in findings]
    return lines, sound


async def _walkthrough(prepared: PreparedTask) -> AsyncIterator[Finding]:
    source = prepared.task.folder / WALKTHROUGH
    if not source.exists():
        yield Finding("skipped: there is none yet, so the task needs a live or manual model")
        return
    result = await play(prepared, Scripted(read_walkthrough(source, len(prepared.task.stages)).steps))
    if result.attempt.outcome != "pass":
        fix = "delete it, or record another with `task record`"
        yield Finding(f"{source}: no longer passes; {fix}: {result.why}", complaint=True)
