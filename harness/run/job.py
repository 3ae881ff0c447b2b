"""The life of a run: begin or resume it, work through what is left of its plan, and write its tables and report."""

import contextlib
import shlex
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from arms.definition import load_arms
from harness.attempt.outcome import settle
from harness.errors import BadInput, Fault
from harness.gateway.accounts import Budget
from harness.log import log
from harness.models.manual import ManualModel
from harness.run.experiment import Experiment, Setup, go_on_without
from harness.run.reading import read_results
from harness.run.resume import earlier_run, refuse_changes, resumed, store
from harness.run.schedule import Schedule, make_plan
from harness.run.spec import RunSpec
from harness.run.workers import LocalWorker
from harness.store.folder import ATTEMPTS, DRAFTS, REPORT, attempt_folders, locked, refuse_used, write_record
from harness.store.journal import read_spend
from harness.tasks.find import refusal, survey_tasks
from reports.data.folder import write_info
from reports.data.schema import RunInfo

if TYPE_CHECKING:
    from reports.data.tables import Run

Watch = Callable[["Job"], AbstractAsyncContextManager[None]]
"""Entered while the attempts run, to show progress or to interrupt the schedule."""
AddWorkers = Callable[[Schedule, Setup | None], AbstractAsyncContextManager[None]]
"""Gives the schedule at least one worker. On a resume, it is told what the run was begun on."""


@contextlib.asynccontextmanager
async def this_machine(schedule: Schedule, earlier: Setup | None) -> AsyncIterator[None]:
    async with LocalWorker.open(schedule.experiment, schedule.budget) as worker:
        schedule.add(worker)
        yield


@dataclass(frozen=True)
class Job:
    """One start or resume of a run."""

    folder: Path
    schedule: Schedule
    earlier: RunInfo | None
    """The record of a run that is resumed."""

    @classmethod
    @contextlib.contextmanager
    def open(cls, spec: RunSpec, dry_run: bool = False) -> Iterator["Job"]:
        """Check the spec, and plan. This changes no file and starts no container."""
        if spec.resume is None:
            yield cls._planned(*_begin(spec, dry_run), None)
            return
        if spec.out and spec.out.resolve() != spec.resume.resolve():
            raise BadInput("--resume writes to the run's own folder; leave out --out")
        earlier = earlier_run(spec.resume)
        with locked(spec.resume):
            yield cls._planned(spec.resume, resumed(spec.resume, earlier, spec, dry_run), earlier)

    @classmethod
    def _planned(cls, folder: Path, experiment: Experiment, earlier: RunInfo | None) -> "Job":
        plan = make_plan(experiment, [result.attempt for result in read_results(folder)])
        budget = Budget(experiment.caps, sum(read_spend(path).charged for _, path in attempt_folders(folder)))
        return cls(folder, Schedule(experiment, plan, budget, folder / ATTEMPTS), earlier)

    @property
    def experiment(self) -> Experiment:
        return self.schedule.experiment

    @property
    def resume_command(self) -> str:
        return f"pcbench run --resume {shlex.quote(str(self.folder))}"

    async def run(self, add_workers: AddWorkers, watch: Watch) -> "Run":
        """Returns the stored run, also if it was stopped or interrupted."""
        schedule, model = self.schedule, self.experiment.model
        begun_on = Setup.recorded(self.earlier) if self.earlier else None
        with contextlib.ExitStack() as lock:
            async with contextlib.AsyncExitStack() as stack:
                await stack.enter_async_context(add_workers(schedule, begun_on))
                self._leave_out(schedule.workers[0].setup.left_out)
                if not self.earlier:
                    lock.enter_context(locked(self.folder))
                info = self._open_record(schedule.workers[0].setup)
                if isinstance(model, ManualModel):
                    await stack.enter_async_context(model.accept_players(self.folder))
                async with watch(self):
                    await schedule.run()
            return self._close_record(info)

    def _leave_out(self, unfit: Mapping[str, str]) -> None:
        """Which tasks are unsound is known only once a worker has tried them."""
        if self.earlier and unfit:
            raise BadInput(f"cannot resume {self.folder}: {refusal(unfit)}")
        self.schedule.leave_out(unfit)
        go_on_without(unfit, len(self.experiment.tasks))
        for task in self.experiment.tasks:
            if not task.has_reference:
                log.warning("%s has no reference solution, so nothing shows that it can be passed", task.name)

    def _open_record(self, setup: Setup) -> RunInfo:
        """Only now is the folder changed: whatever could be refused has been."""
        folder, earlier, info = self.folder, self.earlier, self.experiment.describe(setup)
        if earlier:
            refuse_changes(folder, earlier, info)
            reopened = {"finished": None, "stopped": None, "caps": info.caps, "concurrency": info.concurrency}
            info = earlier.model_copy(update=reopened | {"sandbox": _listed(earlier.sandbox, info.sandbox)})
        else:
            # Another run may have been here since the first look.
            refuse_used(folder)
        store(folder, self.experiment, setup.sandbox)
        write_info(folder, info)
        (folder / ATTEMPTS).mkdir(exist_ok=True)
        for draft in (path for within in ("", "*/", f"{ATTEMPTS}/*/") for path in folder.glob(within + DRAFTS)):
            draft.unlink()
        tasks = {task.name: task.folder for task in self.experiment.tasks}
        for key, path in attempt_folders(folder):
            settle(path, key, tasks.get(key.task, path), "the harness was killed")
        return info

    def _close_record(self, info: RunInfo) -> "Run":
        # Not before: pandas and matplotlib would only take up memory during the run.
        from reports.data.tables import load_run
        from reports.render.markdown import write_report

        folder, workers = self.folder, self.schedule.workers
        ending = {
            "finished": datetime.now(UTC),
            "stopped": self.schedule.stopped,
            "sandbox": _listed(info.sandbox, *(worker.setup.sandbox for worker in workers)),
            "machine": _listed(info.machine, *(worker.setup.machine for worker in workers)),
            "worst_loop_lag": max(info.worst_loop_lag or 0.0, *(worker.worst_lag for worker in workers)),
        }
        try:
            write_record(folder, info.model_copy(update=ending), read_results(folder))
            stored = load_run(folder)
            write_report(stored, folder / REPORT)
        except OSError as error:
            why = error.strerror or error
            raise Fault(f"cannot write to {folder} ({why}); mend that, then: {self.resume_command}") from error
        return stored


def _begin(spec: RunSpec, dry_run: bool) -> tuple[Path, Experiment]:
    started, (tasks, unfit) = datetime.now(UTC), survey_tasks(spec.task, spec.tasks)
    experiment = Experiment.check(spec, tasks, load_arms(list(spec.arms)), started, dry_run).without(unfit)
    go_on_without(experiment.left_out, len(experiment.tasks))
    folder = spec.out or Path(f"runs/{started:%Y%m%d-%H%M%S}")
    refuse_used(folder)
    if inside := next((task for task in tasks if folder.resolve().is_relative_to(task.folder)), None):
        raise BadInput(f"{folder} would become part of the task {inside.name}; choose an --out outside it")
    return folder, experiment


def _listed(*names: str) -> str:
    return "; ".join(dict.fromkeys(part for name in names for part in name.split("; ")))
