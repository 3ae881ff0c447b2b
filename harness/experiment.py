"""What `pcbench run` was asked for, checked as far as it can be without a container."""

import math
import os
import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from arms.definition import Arm, load_arms
from harness.errors import BadInput
from harness.gateway.models import Model, ModelChoice, choose_model
from harness.gateway.walkthrough import Walkthrough, read_walkthrough
from harness.options import RunOptions
from harness.run_folder import refuse_used
from harness.tasks.staging import SEED, ReadyTask
from harness.tasks.task import WALKTHROUGH, Task, select_tasks
from reports.schema import ArmInfo, Caps, RunInfo, TaskInfo

ATTEMPT_USD, RUN_USD, ATTEMPT_TOKENS = 5.0, 100.0, 3_000_000


@dataclass(frozen=True)
class Experiment:
    options: RunOptions
    started: datetime
    folder: Path
    tasks: Sequence[Task]
    arms: Sequence[Arm]
    model: Model
    models: Mapping[str, Model]
    """What each arm calls."""
    caps: Caps
    walkthroughs: Mapping[str, Walkthrough]

    @classmethod
    def check(cls, options: RunOptions) -> "Experiment":
        started = datetime.now(UTC)
        tasks = select_tasks(options.task or [], options.tasks)
        arms = load_arms([name.strip() for name in options.arms.split(",")])
        choice = ModelChoice(options.model, options.base_url, options.api, options.effort, options.price)
        model = choose_model(choice, started, with_key=not options.dry_run)
        models = {arm.name: model for arm in arms}
        # Only --model can make a run spend money, whatever an arm's file says.
        for arm in arms if model.kind == "live" else ():
            if (own := _choice_of(arm, choice)) != choice:
                models[arm.name] = choose_model(own, started, with_key=not options.dry_run)
        caps = _caps(options, list(models.values()))
        folder = options.out or Path("runs", f"{started:%Y%m%d-%H%M%S}")
        refuse_used(folder)
        if inside := next((task for task in tasks if folder.resolve().is_relative_to(task.folder)), None):
            raise BadInput(f"{folder} would become part of the task {inside.name}; choose an --out outside it")
        walkthroughs = {task.name: _walkthrough(task) for task in tasks} if model.kind == "scripted" else {}
        return cls(options, started, folder, tasks, arms, model, models, caps, walkthroughs)

    @property
    def planned(self) -> int:
        return len(self.tasks) * len(self.arms) * self.options.repeats

    def terms(self) -> str:
        """What the run may spend, in a line."""
        if self.model.kind != "live":
            ignored = ", ".join(arm.name for arm in self.arms if arm.settings.model or arm.settings.effort)
            note = f" The model or effort of {ignored} applies only with a live --model." if ignored else ""
            return f"The model is {self.model.kind}: nothing is spent, and tokens and costs are simulated.{note}"
        models = {model.info.name: model for model in self.models.values()}
        caps = f"${self.caps.attempt_usd:g} an attempt and ${self.caps.run_usd:g} a run"
        if self.caps.attempt_tokens:
            tokens = f"{self.caps.attempt_tokens:,} tokens an attempt"
            caps = f"{tokens}, {caps}" if all(m.prices for m in models.values()) else f"{tokens}, as a price is unknown"
        return f"Live model {' and '.join(models)}, capped at {caps}."

    def describe(self, tasks: Sequence[ReadyTask]) -> RunInfo:
        sandbox, authors = tasks[0].sandbox, {name: each.header.author for name, each in self.walkthroughs.items()}
        return RunInfo(
            pcbench_version=version("pcbench"),
            started=self.started,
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
                    instructions=arm.instructions,
                    model=None if self.models[arm.name] is self.model else self.models[arm.name].info,
                )
                for arm in self.arms
            ],
            repeats=self.options.repeats,
            retry_failed=self.options.retry_failed,
            seed=SEED,
            concurrency=self.options.concurrency,
            model=self.model.info,
            caps=self.caps,
            sandbox=sandbox.backend.name,
            machine=f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores",
            packages=list(sandbox.base.packages),
        )


def _choice_of(arm: Arm, run: ModelChoice) -> ModelChoice:
    own = arm.settings
    reference = own.model or run.reference
    same_provider = reference.partition("/")[0] == run.reference.partition("/")[0]
    if "/" not in reference:
        raise BadInput(f"the arm {arm.name} has the model `{reference}`; write it as PROVIDER/MODEL")
    if run.base_url and not same_provider and not own.base_url:
        # Either guess could send a key, or money, where the user did not mean it to go.
        raise BadInput(f"--base-url is for {run.reference}; give the arm {arm.name} a `base_url` for {reference}")
    return ModelChoice(
        reference,
        own.base_url or run.base_url,
        run.api if same_provider else None,
        own.effort or run.effort,
        own.price or (run.price if reference == run.reference else None),
    )


def _walkthrough(task: Task) -> Walkthrough:
    if not (task.folder / WALKTHROUGH).exists():
        raise BadInput(f"{task.folder} has no {WALKTHROUGH} to play; use a live --model, or record with --model manual")
    return read_walkthrough(task.folder / WALKTHROUGH, len(task.messages))


def _caps(options: RunOptions, models: Sequence[Model]) -> Caps:
    dollars, tokens = {"--budget-usd": options.budget_usd, "--attempt-usd": options.attempt_usd}, options.attempt_tokens
    for flag, cap in (dollars | {"--attempt-tokens": tokens}).items():
        if cap is not None and not 0 < cap < math.inf:
            raise BadInput(f"{flag} must be a number above 0")
    if models[0].kind != "live":
        return Caps(attempt_usd=options.attempt_usd, run_usd=options.budget_usd, attempt_tokens=tokens)
    for model in (model for model in models if model.prices is None):
        name = model.info.name
        if any(dollars.values()):
            raise BadInput(f"{name} has no known price, so a cap in dollars needs --price")
        if not options.attempt_tokens and model.at_its_provider:
            raise BadInput(f"unknown model `{name}`; if the name is right, give its --price or an --attempt-tokens cap")
        tokens = tokens or ATTEMPT_TOKENS
    # Even with no price, as some providers report what they bill.
    return Caps(
        attempt_usd=options.attempt_usd or ATTEMPT_USD, run_usd=options.budget_usd or RUN_USD, attempt_tokens=tokens
    )
