"""`pcbench run`: works through the plan and writes the run folder."""

import asyncio
import contextlib
import signal
import traceback
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from harness.attempt import Bench
from harness.errors import BadInput, Fault
from harness.experiment import Experiment
from harness.gateway.local import Player
from harness.gateway.manual import Desk
from harness.gateway.scripted import Scripted
from harness.options import RunOptions
from harness.progress import Progress
from harness.records import Result, attempt_name
from harness.run_folder import ATTEMPTS, REPORT, claim
from harness.sandbox.choose import open_sandbox
from harness.schedule import Schedule, make_plan
from harness.tasks.judge import check_names
from harness.tasks.staging import SEED, ReadyTask
from harness.tasks.task import CORPUS
from harness.terminal import plain
from reports.folder import write_info
from reports.schema import AttemptKey, RunInfo
from reports.text import plural


def run(options: RunOptions) -> bool:
    """Returns whether every planned attempt has a result that counts."""
    experiment = Experiment.check(options)
    if options.dry_run:
        from harness.commands.dry_run import forecast

        print(plain(forecast(experiment)))
        return True
    info, results = asyncio.run(_execute(experiment))
    return _report(experiment.folder, info, results)


async def _prepare(experiment: Experiment) -> list[ReadyTask]:
    options = experiment.options
    sandbox = await open_sandbox("docker" if options.image and options.sandbox == "auto" else options.sandbox)
    tasks = [await ReadyTask.prepare(task, sandbox, options.image) for task in experiment.tasks]
    # A slip in a user's own task should show before money is spent on it.
    for ready in tasks:
        if ready.task.folder.parent != CORPUS.resolve():
            try:
                await ready.fixture(SEED)
                await check_names(ready)
            except Fault as fault:
                raise BadInput(str(fault)) from fault
    for arm in experiment.arms:
        arm.prepare(experiment.models[arm.name].api)
    return tasks


async def _execute(experiment: Experiment) -> tuple[RunInfo, list[Result]]:
    tasks, kind, folder = await _prepare(experiment), experiment.model.kind, experiment.folder
    info, desk = experiment.describe(tasks), Desk()
    claim(folder)
    write_info(folder, info)
    plan = f"{plural(len(tasks), 'task')} under {', '.join(experiment.models)}"
    lines = [f"Running {plan} on {info.sandbox}, {info.concurrency} at a time, into {folder}", experiment.terms()]
    lines += [f"Answer from another terminal with: pcbench play {folder}"] * (kind == "manual")
    print(plain("\n".join(lines)), flush=True)

    def player_for(key: AttemptKey) -> Player | None:
        if kind == "scripted":
            return Scripted(experiment.walkthroughs[key.task].steps)
        return desk.player(attempt_name(key)) if kind == "manual" else None

    progress = Progress(experiment.planned, simulated=kind != "live")
    async with Bench.open(experiment.models, experiment.caps) as bench:
        schedule = Schedule(bench, folder / ATTEMPTS, info, player_for, progress.finished)
        work = asyncio.create_task(schedule.run(make_plan(tasks, experiment.arms, info)))

        def interrupt() -> None:
            # Only once: a second cancellation would cut short the removal of containers.
            if not work.cancelling():
                schedule.stopped = "it was interrupted"
                work.cancel()

        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, interrupt)
        async with desk.open(folder) if kind == "manual" else contextlib.nullcontext(), progress.watching(schedule):
            await asyncio.wait([work])
    if not work.cancelled() and (crash := work.exception()):
        # The tables are still written: they hold what was spent.
        traceback.print_exception(crash)
        schedule.stopped = "the harness failed"
    ending = {"finished": datetime.now(UTC), "stopped": schedule.stopped, "worst_loop_lag": progress.worst_lag}
    return info.model_copy(update=ending), schedule.results


def _report(folder: Path, info: RunInfo, results: Sequence[Result]) -> bool:
    # Not before: pandas and matplotlib would only take up memory during the run.
    from reports.ledger import make_ledger
    from reports.markdown import write_report
    from reports.summary import closing_summary
    from reports.tables import load_run, write_tables

    calls = [call for result in results for call in result.calls]
    checks = [check for result in results for check in result.checks]
    write_tables(folder, [result.attempt for result in results], calls, checks)
    write_info(folder, info)
    stored = load_run(folder)
    write_report(stored, folder / REPORT)
    print(f"\n{closing_summary(stored)}\n\n{plain(f'Report: {folder / REPORT}')}")
    return info.stopped is None and bool(make_ledger(stored).counted["done"].all())
