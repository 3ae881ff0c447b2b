"""`pcbench task check`."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence

from harness.errors import BadInput, Fault
from harness.sandbox.choose import Sandbox, open_sandbox
from harness.sandbox.pins import lock_name, lock_text, pins_for
from harness.tasks.kit import proof
from harness.tasks.kit.folder import Task, select_tasks
from harness.tasks.kit.proof import Finding
from harness.tasks.kit.staging import ReadyTask
from prime_context.errors import plain
from prime_context.user_files import FileError, suggestion
from reports.text import plural

PARTS: dict[str, Callable[[ReadyTask], AsyncIterator[Finding]]] = {
    "fixture": proof.fixture,
    "reference": proof.reference,
    "untouched": proof.untouched,
    "copied": proof.copied,
    "wrong": proof.wrong,
    "secrecy": proof.secrecy,
    "walkthrough": proof.walkthrough,
}


async def check_tasks(references: Sequence[str], only: str | None, sandbox_name: str, concurrency: int) -> bool:
    parts = [part.strip() for part in only.split(",")] if only else list(PARTS)
    for part in parts:
        if part not in PARTS:
            raise BadInput(f"--only: unknown part `{part}`; {suggestion(part, list(PARTS))}")
    tasks = select_tasks(references)
    sandbox = await open_sandbox(sandbox_name)
    slots = asyncio.Semaphore(concurrency)

    async def check(task: Task) -> bool:
        async with slots:
            lines, sound = await _check_task(task, sandbox, parts)
        print("\n".join(map(plain, [f"{task.name}: {'ok' if sound else 'FAILED'}", *lines])), flush=True)
        return sound

    print(f"Checking {plural(len(tasks), 'task')} on {sandbox.backend.name}", flush=True)
    sound = await asyncio.gather(*map(check, tasks))
    print(f"Sound: {sum(sound)} of {len(tasks)}")
    return all(sound)


async def _check_task(task: Task, sandbox: Sandbox, parts: Sequence[str]) -> tuple[list[str], bool]:
    if not (task.folder / "solution").is_dir():
        return [f"  {task.folder / 'solution'} is missing; put the reference's deliverables there"], False
    lines, sound = [], True
    lock = task.folder / lock_name(sandbox.backend.platform)
    if task.settings.packages and not lock.exists():
        lock.write_text(lock_text(await pins_for(sandbox.backend.platform, task.settings.packages)))
        lines.append(f"  pinned the packages in {lock}")
    ready = await ReadyTask.prepare(task, sandbox)
    for part in parts:
        started = time.monotonic()
        try:
            findings = [finding async for finding in PARTS[part](ready)]
        except (Fault, FileError) as error:
            # The later parts would only meet the same fault.
            return [*lines, f"  {part:<12}FAILED", f"    {error}"], False
        failed = any(finding.complaint for finding in findings)
        sound &= not failed
        lines.append(f"  {part:<12}{'FAILED' if failed else 'ok':<7}{time.monotonic() - started:5.1f} s")
        lines += [f"    {'! ' if finding.complaint else ''}{finding.text}" for finding in findings]
    return lines, sound
