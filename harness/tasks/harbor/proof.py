"""Shows that a task is sound under a run's own settings, and remembers what was found.

Otherwise a verifier that cannot install its tools would read as an agent's failure."""

import asyncio
import hashlib
import json
import tempfile
from collections.abc import AsyncIterator
from importlib.metadata import version
from pathlib import Path

from pydantic import TypeAdapter

from harness.cache import cache_area, write_cached
from harness.errors import Fault
from harness.log import log
from harness.sandbox.container import TransferError
from harness.tasks.contents import digest_of
from harness.tasks.harbor.environment import Blueprint
from harness.tasks.harbor.workspace import ReadyTask
from harness.tasks.judgement import Judgement
from harness.tasks.protocol import Finding, NoMoreStages, Unfit

AREA = "proofs"
PARTS = ("reference", "untouched")
_STORED = TypeAdapter(Finding)


async def require_sound(ready: ReadyTask) -> None:
    key = await asyncio.to_thread(_key, ready)
    for part in PARTS:
        try:
            finding = _STORED.validate_json((cache_area(AREA, 0o755) / f"{key}.{part}").read_bytes())
            again = " (found earlier; `pcbench task check` tries again)"
        except (OSError, ValueError):
            if part == PARTS[0]:
                log.info("Checking that %s is sound (first use only)", ready.task.name)
            try:
                finding, again = await _prove(ready, part, key), ""
            except Fault as fault:
                # Not remembered, as the machine may be to blame.
                raise Unfit(str(fault)) from fault
        if finding.complaint:
            raise Unfit(finding.text + again)


async def prove_again(ready: ReadyTask, part: str) -> AsyncIterator[Finding]:
    yield await _prove(ready, part, await asyncio.to_thread(_key, ready))


async def _prove(ready: ReadyTask, part: str, key: str) -> Finding:
    finding = await (_reference(ready) if part == "reference" else _untouched(ready))
    write_cached(AREA, f"{key}.{part}", _STORED.dump_json(finding))
    return finding


async def _reference(ready: ReadyTask) -> Finding:
    if not ready.task.has_reference:
        return Finding("it has no reference solution, so nothing shows that it can be passed here")
    judged = await _trial(ready, solve=True)
    if judged.passed:
        return Finding(f"its reference gets {_details(judged)}")
    wanted = any(
        each.step.verifier_network == "public" and not (each.separate or ready.blueprint).network
        for each in ready.steps
    )
    offline = " with no network (--network all grants one)" if wanted else ""
    complaint = f"its reference does not pass{offline}: {_details(judged)}"
    if not judged.started:
        # A verifier that gave no reward at all may only have been short of time.
        raise Fault(complaint)
    return Finding(complaint, complaint=True)


async def _untouched(ready: ReadyTask) -> Finding:
    judged = await _trial(ready, solve=False)
    if judged.passed:
        return Finding("it passes with no work done", complaint=True)
    if not (judged.started or ready.task.has_reference):
        return Finding(f"nothing shows that its verifier works: {_details(judged)}", complaint=True)
    return Finding(f"with no work done it gets {_details(judged).partition(':')[0]}")


def _details(judged: Judgement) -> str:
    return next((check for check in judged.checks if not check.passed), judged.checks[-1]).detail


async def _trial(ready: ReadyTask, solve: bool) -> Judgement:
    with tempfile.TemporaryDirectory() as folder:
        async with ready.workspace({}, patience=1) as workspace:
            try:
                for number, step in enumerate(ready.task.steps, 1):
                    await workspace.begin_stage(number)
                    if solve and (command := await workspace.reference(number)):
                        ended, _ = await workspace.container.capture(f"{{ {command}; }} >/dev/null 2>&1", step.seconds)
                        if ended.killed_for:
                            raise Fault(f"its reference takes more than the agent's {step.seconds:g} s")
            except NoMoreStages:
                pass
            except TransferError as error:
                raise Fault(str(error)) from error
            if breaches := workspace.container.breaches:
                raise Fault(breaches[0])
            await workspace.save(Path(folder))
            return await workspace.judge(Path(folder))


def _key(ready: ReadyTask) -> str:
    """Of everything that could change what a trial finds."""

    def terms(each: Blueprint | None) -> object:
        return each and [each.root.location, each.variables, each.network, each.needs_glibc]

    steps = [[each.verifier_variables, terms(each.separate)] for each in ready.steps]
    facts = [version("pcbench"), digest_of(ready.snapshot), terms(ready.blueprint), steps, ready.solution_variables]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]
