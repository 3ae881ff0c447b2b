"""`pcbench run`: checks everything, then works through the plan and writes the run folder."""

import asyncio
import contextlib
import math
import os
import platform
import signal
import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from arms.definition import Arm, load_arms
from harness.attempt import Bench
from harness.errors import BadInput, Fault
from harness.gateway.local import Player
from harness.gateway.manual import Desk
from harness.gateway.models import Model, choose_model
from harness.gateway.scripted import Scripted
from harness.gateway.walkthrough import Walkthrough, read_walkthrough
from harness.options import RunOptions
from harness.progress import Progress
from harness.records import Result, attempt_name
from harness.sandbox.choose import open_sandbox
from harness.schedule import Schedule, make_plan
from harness.tasks.judge import check_names
from harness.tasks.staging import SEED, ReadyTask
from harness.tasks.task import CORPUS, WALKTHROUGH, Task, select_tasks
from harness.terminal import plain
from reports.folder import INFO_FILE, write_info
from reports.schema import ArmInfo, AttemptKey, Caps, RunInfo, TaskInfo

ATTEMPT_USD, RUN_USD, ATTEMPT_TOKENS = 5.0, 100.0, 3_000_000
REPORT = "BENCHMARKS.md"


@dataclass(frozen=True)
class Experiment:
    """The user's request, checked as far as it can be without a container."""

    options: RunOptions
    started: datetime
    folder: Path
    tasks: Sequence[Task]
    arms: Sequence[Arm]
    model: Model
    caps: Caps
    walkthroughs: dict[str, Walkthrough]


def run(options: RunOptions) -> bool:
    """Returns whether every planned attempt has a result that counts."""
    experiment = _check(options)
    info, results = asyncio.run(_execute(experiment))
    return _report(experiment.folder, info, results)


def _check(options: RunOptions) -> Experiment:
    started = datetime.now(UTC)
    tasks = select_tasks(options.task or [], options.tasks)
    arms = load_arms([name.strip() for name in options.arms.split(",")])
    model = choose_model(options.model, options.base_url, options.api, options.effort, options.price, started)
    walkthroughs = {task.name: _walkthrough(task) for task in tasks} if model.kind == "scripted" else {}
    folder = options.out or Path("runs", f"{started:%Y%m%d-%H%M%S}")
    if (folder / INFO_FILE).exists():
        raise BadInput(f"{folder} already holds a run; choose another --out")
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise BadInput(f"{folder} exists and is not an empty folder; choose another --out")
    if inside := next((task for task in tasks if folder.resolve().is_relative_to(task.folder)), None):
        raise BadInput(f"{folder} would become part of the task {inside.name}; choose an --out outside it")
    return Experiment(options, started, folder, tasks, arms, model, _caps(options, model), walkthroughs)


def _walkthrough(task: Task) -> Walkthrough:
    if not (task.folder / WALKTHROUGH).exists():
        raise BadInput(
            f"{task.folder} has no {WALKTHROUGH} to script; use a live --model, or record with --model manual"
        )
    return read_walkthrough(task.folder / WALKTHROUGH, len(task.messages))


def _caps(options: RunOptions, model: Model) -> Caps:
    given = {"--budget-usd": options.budget_usd, "--attempt-usd": options.attempt_usd}
    for flag, cap in (given | {"--attempt-tokens": options.attempt_tokens}).items():
        if cap is not None and not 0 < cap < math.inf:
            raise BadInput(f"{flag} must be a number above 0")
    if model.kind != "live":
        return Caps(attempt_usd=options.attempt_usd, run_usd=options.budget_usd, attempt_tokens=options.attempt_tokens)
    tokens = options.attempt_tokens
    if model.prices is None:
        name = model.info.name
        if any(given.values()):
            raise BadInput(f"{name} has no known price, so a cap in dollars needs --price")
        if not tokens and not options.base_url:
            raise BadInput(f"unknown model `{name}`; if the name is right, give its --price or an --attempt-tokens cap")
        tokens = tokens or ATTEMPT_TOKENS
    # Even with no price: some providers report what they bill.
    return Caps(
        attempt_usd=options.attempt_usd or ATTEMPT_USD, run_usd=options.budget_usd or RUN_USD, attempt_tokens=tokens
    )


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
        arm.prepare(experiment.model.api)
    return tasks


async def _execute(experiment: Experiment) -> tuple[RunInfo, list[Result]]:
    tasks, model, folder = await _prepare(experiment), experiment.model, experiment.folder
    info, desk = _describe(experiment, tasks), Desk()
    try:
        # Of two runs that are given one folder, only one can make this.
        (folder / "attempts").mkdir(parents=True)
    except OSError as error:
        raise BadInput(f"cannot start a run in {folder}: {error.strerror}") from error
    write_info(folder, info)
    print(plain(_announcement(experiment, info)), flush=True)

    def player_for(key: AttemptKey) -> Player | None:
        if model.kind == "scripted":
            return Scripted(experiment.walkthroughs[key.task].steps)
        return desk.player(attempt_name(key)) if model.kind == "manual" else None

    progress = Progress(len(tasks) * len(experiment.arms), simulated=model.kind != "live")
    async with Bench.open(model, experiment.caps) as bench:
        schedule = Schedule(bench, folder / "attempts", info.concurrency, player_for, progress.finished)
        work = asyncio.create_task(schedule.run(make_plan(tasks, experiment.arms, info.seed)))

        def interrupt() -> None:
            # Only once: a second cancellation would cut short the removal of containers.
            if not work.cancelling():
                schedule.stopped = "it was interrupted"
                work.cancel()

        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, interrupt)
        async with (
            desk.open(folder) if model.kind == "manual" else contextlib.nullcontext(),
            progress.watching(schedule),
        ):
            await asyncio.wait([work])
    if not work.cancelled() and (crash := work.exception()):
        traceback.print_exception(crash)
        schedule.stopped = "the harness failed"
    ending = {"finished": datetime.now(UTC), "stopped": schedule.stopped, "worst_loop_lag": progress.worst_lag}
    return info.model_copy(update=ending), schedule.results


def _describe(experiment: Experiment, tasks: Sequence[ReadyTask]) -> RunInfo:
    sandbox, authors = tasks[0].sandbox, {name: w.header.author for name, w in experiment.walkthroughs.items()}
    return RunInfo(
        pcbench_version=version("pcbench"),
        started=experiment.started,
        tasks=[
            TaskInfo(
                name=ready.task.name,
                title=ready.task.settings.title,
                task_class=ready.task.settings.task_class,
                stages=len(ready.task.messages),
                digest=ready.task.digest,
                runtime=ready.root.digest,
                walkthrough_author=authors.get(ready.task.name),
            )
            for ready in tasks
        ],
        arms=[
            ArmInfo(
                name=arm.name,
                description=arm.description,
                version=arm.version,
                settings=arm.settings.model_dump(exclude_none=True),
            )
            for arm in experiment.arms
        ],
        repeats=1,
        seed=SEED,
        concurrency=experiment.options.concurrency,
        model=experiment.model.info,
        caps=experiment.caps,
        sandbox=sandbox.backend.name,
        machine=f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores",
        packages=list(sandbox.base.packages),
    )


def _announcement(experiment: Experiment, info: RunInfo) -> str:
    arms, caps = " and ".join(arm.name for arm in info.arms), info.caps
    count = f"{len(info.tasks)} task{'s' * (len(info.tasks) > 1)}"
    lines = [f"Running {count} under {arms} on {info.sandbox}, {info.concurrency} at a time, into {experiment.folder}"]
    if info.model.kind != "live":
        lines.append(f"The model is {info.model.kind}: nothing is spent, and tokens and costs are simulated.")
    elif info.model.prices:
        lines.append(
            f"Live model {info.model.name}, capped at ${caps.attempt_usd:g} an attempt and ${caps.run_usd:g} a run."
        )
    else:
        lines.append(
            f"Live model {info.model.name}, of unknown price, capped at {caps.attempt_tokens:,} tokens an attempt."
        )
    if info.model.kind == "manual":
        lines.append(f"Answer from another terminal with: pcbench play {experiment.folder}")
    return "\n".join(lines)


def _report(folder: Path, info: RunInfo, results: Sequence[Result]) -> bool:
    # Not before: pandas and matplotlib would only take up memory during the run.
    from reports.markdown import write_report
    from reports.summary import closing_summary
    from reports.tables import load_run, write_tables

    attempts = [result.attempt for result in results]
    calls = [call for result in results for call in result.calls]
    write_tables(folder, attempts, calls, [check for result in results for check in result.checks])
    write_info(folder, info)
    stored = load_run(folder)
    write_report(stored, folder / REPORT)
    print(f"\n{closing_summary(stored)}\n\n{plain(f'Report: {folder / REPORT}')}")
    return sum(row.outcome not in ("error", "interrupted") for row in attempts) == len(info.tasks) * len(info.arms)
