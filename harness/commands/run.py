"""`pcbench run`: works through the plan, or what is left of it, and writes the run folder."""

import asyncio
import contextlib
import shlex
import signal
import traceback
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from arms.definition import load_arms
from harness.commands.options import RunOptions
from harness.commands.progress import Progress
from harness.errors import BadInput, Fault
from harness.gateway.accounts import Budget
from harness.run.experiment import Experiment, Setup
from harness.run.resume import arm_references, earlier_run, refuse_changes, resumed, store
from harness.run.schedule import Schedule, make_plan
from harness.run.workers import LocalSite
from harness.scratch import temporary_files_in_scratch
from harness.store.folder import (
    ATTEMPTS,
    DRAFTS,
    REPORT,
    attempt_folders,
    locked,
    read_results,
    refuse_used,
    write_record,
)
from harness.store.journal import read_spend
from harness.store.records import settle
from harness.tasks.kit.folder import select_tasks
from prime_context.errors import plain
from reports.data.folder import write_info
from reports.data.schema import RunInfo
from reports.text import plural


@dataclass(frozen=True)
class _Sitting:
    """One `pcbench run` command's work on a run."""

    folder: Path
    experiment: Experiment
    arms: list[str]
    """As the user named them."""
    earlier: RunInfo | None


def run(options: RunOptions, typed: Collection[str] = ()) -> bool:
    return asyncio.run(conduct(options, typed))


async def conduct(options: RunOptions, typed: Collection[str] = ()) -> bool:
    """Returns whether every planned attempt has a result that counts. `typed` names the options that were given."""
    with contextlib.ExitStack() as held:
        sitting = _resume(options.resume, options, typed, held) if options.resume else _begin(options)
        schedule = _schedule(sitting)
        if options.dry_run:
            from harness.run.forecast import forecast

            print(plain("\n".join([*_so_far(sitting, schedule), forecast(sitting.experiment)])))
            return True
        held.enter_context(temporary_files_in_scratch())
        return _report(sitting.folder, await _execute(sitting, schedule, held), schedule)


def _begin(options: RunOptions) -> _Sitting:
    started, arms = datetime.now(UTC), arm_references(options.arms)
    tasks, folder = (
        select_tasks(options.task or [], options.tasks),
        options.out or Path(f"runs/{started:%Y%m%d-%H%M%S}"),
    )
    experiment = Experiment.check(options, tasks, load_arms(arms), started)
    refuse_used(folder)
    if inside := next((task for task in tasks if folder.resolve().is_relative_to(task.folder)), None):
        raise BadInput(f"{folder} would become part of the task {inside.name}; choose an --out outside it")
    return _Sitting(folder, experiment, arms, None)


def _resume(folder: Path, options: RunOptions, typed: Collection[str], held: contextlib.ExitStack) -> _Sitting:
    if options.out and options.out.resolve() != folder.resolve():
        raise BadInput("--resume writes to the run's own folder; leave out --out")
    earlier = earlier_run(folder)
    held.enter_context(locked(folder))
    return _Sitting(folder, *resumed(folder, earlier, options, typed), earlier)


def _schedule(sitting: _Sitting) -> Schedule:
    folder, experiment = sitting.folder, sitting.experiment
    plan = make_plan(experiment, [result.attempt for result in read_results(folder)])
    spent = sum(read_spend(path).charged for _, path in attempt_folders(folder))
    return Schedule(experiment, plan, Budget(experiment.caps, spent), folder / ATTEMPTS)


def _so_far(sitting: _Sitting, schedule: Schedule) -> list[str]:
    done = f"{schedule.settled} of {plural(sitting.experiment.planned, 'attempt')} finished"
    money = f", and ${schedule.budget.spent:,.2f} of the budget used" * (sitting.experiment.model.kind == "live")
    return [f"Resuming with {done}{money}."] if sitting.earlier else []


async def _execute(sitting: _Sitting, schedule: Schedule, held: contextlib.ExitStack) -> RunInfo:
    folder, experiment, options = sitting.folder, sitting.experiment, sitting.experiment.options
    async with contextlib.AsyncExitStack() as stack:
        if options.scheduler:
            from harness.cluster.pool import enlist

            earlier = Setup.recorded(sitting.earlier) if sitting.earlier else None
            await stack.enter_async_context(enlist(options.scheduler, schedule, earlier))
        else:
            site = await stack.enter_async_context(LocalSite.open(experiment, schedule.budget))
            schedule.add(site)
        info = _open_record(sitting, schedule.sites[0].setup, held)
        plan = f"{plural(len(experiment.tasks), 'task')} under {', '.join(experiment.models)}"
        where = f"{schedule.sites[0].setup.sandbox}, {options.concurrency} at a time"
        where += f" on each of {plural(len(schedule.sites), 'worker')}" * bool(options.scheduler)
        lines = [f"Running {plan} on {where}, into {folder}", experiment.terms(), *_so_far(sitting, schedule)]
        if experiment.model.kind == "manual":
            await stack.enter_async_context(site.desk.open(folder))
            lines.append(f"Answer from another terminal with: pcbench play {folder}")
        print(plain("\n".join(lines)), flush=True)
        async with Progress(experiment.planned, simulated=experiment.model.kind != "live").watching(schedule):
            await _work(schedule)
    sites = schedule.sites
    ending = {
        "finished": datetime.now(UTC),
        "stopped": schedule.stopped,
        "sandbox": _listed(info.sandbox, *(site.setup.sandbox for site in sites)),
        "machine": _listed(info.machine, *(site.setup.machine for site in sites)),
        "worst_loop_lag": max(info.worst_loop_lag or 0.0, *(site.worst_lag for site in sites)),
    }
    return info.model_copy(update=ending)


def _open_record(sitting: _Sitting, setup: Setup, held: contextlib.ExitStack) -> RunInfo:
    """Only now is the folder changed: whatever could be refused has been."""
    folder, info = sitting.folder, sitting.experiment.describe(setup)
    if sitting.earlier:
        refuse_changes(folder, sitting.earlier, info)
        reopened = {"finished": None, "stopped": None, "caps": info.caps, "concurrency": info.concurrency}
        info = sitting.earlier.model_copy(update=reopened | {"sandbox": _listed(sitting.earlier.sandbox, info.sandbox)})
    else:
        held.enter_context(locked(folder))
        # Another run may have been here since the first look.
        refuse_used(folder)
    store(folder, sitting.experiment, sitting.arms, setup.sandbox)
    write_info(folder, info)
    (folder / ATTEMPTS).mkdir(exist_ok=True)
    for draft in (path for within in ("", "*/", f"{ATTEMPTS}/*/") for path in folder.glob(within + DRAFTS)):
        draft.unlink()
    tasks = {task.name: task.folder for task in sitting.experiment.tasks}
    for key, path in attempt_folders(folder):
        settle(path, key, tasks.get(key.task, path), "the harness was killed")
    return info


def _listed(*names: str) -> str:
    return "; ".join(dict.fromkeys(part for name in names for part in name.split("; ")))


async def _work(schedule: Schedule) -> None:
    work = asyncio.create_task(schedule.run())

    def interrupt() -> None:
        # Only once: a second cancellation would cut short the removal of containers.
        if not work.done() and not work.cancelling():
            schedule.stop("it was interrupted")
            work.cancel()

    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, interrupt)
    await asyncio.wait([work])
    if not work.cancelled() and (crash := work.exception()):
        # The tables are still written: they hold what was spent.
        traceback.print_exception(crash)
        schedule.stopped = "the harness failed"


def _report(folder: Path, info: RunInfo, schedule: Schedule) -> bool:
    # Not before: pandas and matplotlib would only take up memory during the run.
    from reports.data.tables import load_run
    from reports.render.markdown import write_report
    from reports.render.summary import closing_summary
    from reports.stats.ledger import make_ledger

    resume = f"pcbench run --resume {shlex.quote(str(folder))}"
    try:
        write_record(folder, info, read_results(folder))
        stored = load_run(folder)
        write_report(stored, folder / REPORT)
    except OSError as error:
        raise Fault(f"cannot write to {folder} ({error.strerror or error}); mend that, then: {resume}") from error
    lines = [f"Report: {folder / REPORT}"]
    complete = info.stopped is None and bool(make_ledger(stored).counted["done"].all())
    if not complete and not schedule.affordable(1):
        lines.append(f"${schedule.budget.spent:,.3f} of the budget of ${info.caps.run_usd:g} is used.")
        lines.append(f"To go on: {resume} --budget-usd MORE")
    elif not complete:
        lines.append(f"To go on: {resume}")
    print(f"\n{closing_summary(stored)}\n", *map(plain, lines), sep="\n")
    return complete
