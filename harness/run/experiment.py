"""What `pcbench run` was asked for, checked as far as it can be without a container."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version

from arms.definition import Arm
from harness.commands.options import RunOptions
from harness.errors import BadInput
from harness.gateway.endpoints import Model, ModelChoice, choose_model
from harness.models.walkthrough import Walkthrough, read_walkthrough
from harness.tasks.kit.folder import CORPUS, WALKTHROUGH, Task
from harness.tasks.kit.staging import SEED
from reports.data.schema import ArmInfo, Caps, RunInfo, TaskInfo

ATTEMPT_USD, RUN_USD, ATTEMPT_TOKENS = 5.0, 100.0, 3_000_000


@dataclass(frozen=True)
class Setup:
    """What a machine runs the tasks on."""

    sandbox: str
    machine: str
    packages: list[str]
    runtimes: Mapping[str, str]
    """By task."""

    @classmethod
    def recorded(cls, info: RunInfo) -> "Setup":
        return cls(info.sandbox, info.machine, info.packages, {task.name: task.runtime for task in info.tasks})


@dataclass(frozen=True)
class Experiment:
    options: RunOptions
    started: datetime
    """Also the date of the prices, which a resumed run keeps."""
    tasks: Sequence[Task]
    arms: Sequence[Arm]
    model: Model
    models: Mapping[str, Model]
    """What each arm calls."""
    caps: Caps
    walkthroughs: Mapping[str, Walkthrough]

    @classmethod
    def check(cls, options: RunOptions, tasks: Sequence[Task], arms: Sequence[Arm], started: datetime) -> "Experiment":
        # A cluster's workers use their own keys.
        with_key = not (options.dry_run or options.scheduler)
        choice = ModelChoice(
            options.model, options.base_url, options.api, options.effort, options.price, options.window
        )
        model = choose_model(choice, started, with_key)
        if options.scheduler and model.kind == "manual":
            raise BadInput("--model manual is played on this machine, so it does not go with --scheduler")
        models = {arm.name: model for arm in arms}
        # Only --model can make a run spend money, whatever an arm's file says.
        for arm in arms if model.kind == "live" else ():
            if (own := _choice_of(arm, choice)) != choice:
                models[arm.name] = choose_model(own, started, with_key)
        caps = _caps(options, list(models.values()))
        walkthroughs = {task.name: _walkthrough(task) for task in tasks} if model.kind == "scripted" else {}
        return cls(options, started, tasks, arms, model, models, caps, walkthroughs)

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
        names = (name if m.at_its_provider else f"{name} at {m.info.base_url}" for name, m in models.items())
        return f"Live model {' and '.join(names)}, capped at {caps}. Calls in flight can pass a cap; no later one can."

    def describe(self, setup: Setup) -> RunInfo:
        authors = {name: each.header.author for name, each in self.walkthroughs.items()}
        return RunInfo(
            pcbench_version=version("pcbench"),
            started=self.started,
            tasks=[
                TaskInfo(
                    name=task.name,
                    title=task.settings.title,
                    task_class=task.settings.task_class,
                    stages=len(task.messages),
                    digest=task.digest,
                    runtime=setup.runtimes.get(task.name, ""),
                    walkthrough_author=authors.get(task.name),
                )
                for task in self.tasks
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
            sandbox=setup.sandbox,
            machine=setup.machine,
            packages=setup.packages,
        )


def is_built_in(task: Task) -> bool:
    return task.folder.parent == CORPUS.resolve()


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
        own.window or (run.window if reference == run.reference else None),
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
