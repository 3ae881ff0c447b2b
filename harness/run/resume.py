"""What a run keeps so that it can be finished later, and whether what is here now is still the same run."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from arms.definition import BUILT_IN, load_arms
from harness.errors import BadInput
from harness.run.experiment import Experiment, Setup
from harness.run.spec import RunSpec
from harness.store.folder import ATTEMPTS, OPTIONS_FILE
from harness.store.records import attempt_name
from harness.tasks.find import is_built_in, refusal, survey_tasks
from prime_context.user_files import FileError
from reports.data.folder import INFO_FILE, read_info, replacing
from reports.data.schema import AttemptKey, ModelInfo, RunInfo

NOT_KEPT = {"tasks", "arms", "out", "resume", "dry_run"}


class Stored(BaseModel):
    """resume.json. Its paths are this machine's, so they are kept out of run.json, which gets published."""

    format_version: Literal[1] = 1
    options: dict[str, Any]
    """The run's options by name, without the arms and the run's own folder."""
    arms: list[str]


def store(folder: Path, experiment: Experiment, sandbox: str) -> None:
    """So that a resume means the same from any working directory, and on the same sandbox."""
    spec, built_in = experiment.spec, {path.stem for path in BUILT_IN.glob("*.toml")}
    options = spec.model_dump(mode="json", exclude=NOT_KEPT)
    options["task"] = [task.name if is_built_in(task) else str(task.folder) for task in experiment.tasks]
    if not spec.scheduler:
        options["sandbox"] = sandbox
    arms = [name if name in built_in else os.path.abspath(os.path.expanduser(name)) for name in spec.arms]
    with replacing(folder / OPTIONS_FILE) as file:
        file.write(Stored(options=options, arms=arms).model_dump_json(indent=2).encode() + b"\n")


def earlier_run(folder: Path) -> RunInfo:
    if not (folder / INFO_FILE).exists():
        raise BadInput(f"{folder} has no run to resume; one that was stopped before it began needs starting again")
    info = read_info(folder)
    if not (folder / OPTIONS_FILE).exists():
        raise BadInput(f"{folder} has no {OPTIONS_FILE}; only a whole folder that `pcbench run` wrote can be resumed")
    return info


def resumed(folder: Path, earlier: RunInfo, given: RunSpec, dry_run: bool) -> Experiment:
    """The experiment again. What is set in `given` takes the place of what was stored."""
    try:
        stored = Stored.model_validate_json((folder / OPTIONS_FILE).read_bytes())
        kept = RunSpec(**{name: value for name, value in stored.options.items() if name not in NOT_KEPT})
    except ValueError:
        raise BadInput(f"{folder / OPTIONS_FILE} is damaged, or from a newer pcbench") from None
    changes = given.model_dump(exclude_unset=True)
    if "tasks" in changes:
        changes.setdefault("task", ())
    spec = kept.model_copy(update={"arms": tuple(stored.arms), **changes})
    try:
        (tasks, unfit), arms = survey_tasks(spec.task, spec.tasks), load_arms(list(spec.arms))
        if newly_unfit := {name: why for name, why in unfit.items() if name not in earlier.left_out}:
            raise refusal(newly_unfit)
    except (BadInput, FileError) as error:
        raise BadInput(f"cannot resume {folder}: {error} (--task and --arms can say where they are now)") from error
    # What the run left out stays out, even if --task names the whole suite again.
    tasks = [task for task in tasks if task.name not in earlier.left_out]
    experiment = Experiment.check(spec, tasks, arms, earlier.started, dry_run).without(earlier.left_out)
    refuse_changes(folder, earlier, experiment.describe(Setup.recorded(earlier)))
    _refuse_missing_attempts(folder)
    return experiment


def refuse_changes(folder: Path, earlier: RunInfo, now: RunInfo) -> None:
    if found := differences(earlier, now):
        raise BadInput(f"cannot resume {folder}: {found}; undo that, or start a new run")


def differences(earlier: RunInfo, now: RunInfo) -> str:
    """Whatever would keep attempts made under the two from being compared, or nothing."""
    if earlier.pcbench_version != now.pcbench_version:
        return f"the run began under pcbench {earlier.pcbench_version}, and this is {now.pcbench_version}"
    if earlier.network != now.network:
        return f"--network was {earlier.network} and is now {now.network}"
    found = [*_task_differences(earlier, now), *_arm_differences(earlier, now)]
    before, after = _terms(earlier), _terms(now)
    found += [f"{name} was {before[name]} and is now {after[name]}" for name in before if before[name] != after[name]]
    more = [f"{len(found) - 5} more"] if len(found) > 5 else []
    return ", and ".join(found[:5] + more)


def _task_differences(earlier: RunInfo, now: RunInfo) -> Iterator[str]:
    before, after = ({task.name: task for task in info.tasks} for info in (earlier, now))
    for name in before | after:
        if name in earlier.left_out:
            continue
        if name in now.left_out:
            yield f"the task {name} cannot be run ({now.left_out[name]})"
        elif name not in before or name not in after:
            yield f"the task {name} is {'missing' if name in before else 'not in the plan'}"
        elif before[name].digest != after[name].digest:
            yield f"the task {name} has changed"
        elif before[name].runtime != after[name].runtime:
            yield f"the runtime or image of the task {name} has changed"


def _arm_differences(earlier: RunInfo, now: RunInfo) -> Iterator[str]:
    before, after = (", ".join(arm.name for arm in info.arms) for info in (earlier, now))
    if before != after:
        yield f"the arms were {before} and are now {after}"
        return
    for old, new in zip(earlier.arms, now.arms, strict=True):
        was, has = (arm.model_dump(mode="json", exclude={"description", "model"}) for arm in (old, new))
        was |= was.pop("settings")
        has |= has.pop("settings")
        if old.model or new.model:
            was |= _model_terms(earlier.model_of(old.name))
            has |= _model_terms(now.model_of(new.name))
        if changed := [name for name in was | has if was.get(name) != has.get(name)]:
            yield f"the arm {old.name} has changed ({', '.join(changed)})"


def _terms(info: RunInfo) -> dict[str, object]:
    plan = {"--repeats": info.repeats, "--retry-failed": info.retry_failed}
    caps = {"--attempt-usd": info.caps.attempt_usd, "--attempt-tokens": info.caps.attempt_tokens}
    passed = {"--pass-env": ", ".join(info.passed_variables) or "not set"}
    return {**_model_terms(info.model), **plan, **caps, **passed}


def _model_terms(model: ModelInfo) -> dict[str, object]:
    named = {"--model": model.name, "--api": model.api, "--base-url": model.base_url, "--effort": model.effort}
    return {**named, "--window": model.window or "not set", "the price": model.prices and model.prices.per_million}


def _refuse_missing_attempts(folder: Path) -> None:
    """The tables are written anew from the attempts' folders, so one that is gone would take its spend with it."""
    if not (table := folder / "attempts.parquet").exists():
        return
    import pyarrow.parquet as pq

    try:
        keys = pq.ParquetFile(table).read(list(AttemptKey.model_fields)).to_pylist()
    except ValueError:
        return
    for key in keys:
        if not (path := folder / ATTEMPTS / attempt_name(AttemptKey(**key))).is_dir():
            raise BadInput(f"cannot resume {folder}: {path} is missing, and its spend would drop out of the record")
