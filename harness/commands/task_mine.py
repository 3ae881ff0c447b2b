"""`pcbench task mine`."""

import contextlib
import os
import re
import shlex
from collections.abc import AsyncIterator
from dataclasses import replace
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from arms.agent.client import Client, ModelError, Overflow
from arms.agent.session import OtherModel
from harness.commands.mine_options import MineOptions
from harness.errors import BadInput, Fault
from harness.gateway.caps import check_caps
from harness.gateway.endpoints import Endpoint, ModelChoice, choose_endpoint
from harness.sandbox.choose import open_sandbox
from harness.standalone.metering import Meter, chosen_caps
from harness.tasks.mining.candidates import Candidate, select
from harness.tasks.mining.history import SUBMODULE, History
from harness.tasks.mining.miner import Mined, Miner, untried
from harness.tasks.mining.needs import parsed
from harness.tasks.mining.options import Dropped, Method
from harness.tasks.mining.output import Output
from harness.tasks.mining.statement import Writer
from harness.tasks.repository.folder import Tests
from harness.tasks.repository.layout import matcher
from harness.tasks.resources import Resources
from prime_context.errors import plain
from reports.text import plural

STATEMENT_TOKENS, MOST_AT_ONCE = 8_000, 8


def _say(text: str) -> None:
    print(plain(text), flush=True)


async def mine(options: MineOptions) -> bool:
    """Whether the folder now holds a task."""
    method, model = _method(options), _model(options)
    with (
        History.open(options.repository.expanduser()) as history,
        Output.open(options.out.expanduser(), options.hide_tests) as output,
    ):
        method = _with_shipped_packages(history, method)
        candidates = _candidates(history, method, options.commits)
        new = untried(candidates, output, method)
        if len(new) < len(candidates):
            _say(f"{plural(len(candidates) - len(new), 'candidate')} tried before, and {len(new)} new")
        had = len(output.tasks)
        wanted = max(options.limit - had, 0) if options.limit else len(new)
        if new and wanted:
            sandbox, numbers = await open_sandbox("docker" if _needs_docker(options) else options.sandbox), count(1)
            concurrency = options.concurrency or min(os.cpu_count() or 1, MOST_AT_ONCE)
            async with _writer(options, model, output.shared) as writer:
                await Miner(sandbox, history, output, method, writer).mine(
                    new, wanted, concurrency, lambda mined: _report(mined, f"[{next(numbers)}/{len(new)}]")
                )
        if not (total := len(output.tasks)):
            _say("No task was found")
            return False
    _say(f"{plural(total, 'task')} in {options.out}, {total - had} new. Next:")
    _say(f"  pcbench run --task {shlex.quote(str(options.out))} --model reference")
    return True


def _needs_docker(options: MineOptions) -> bool:
    if options.image and options.sandbox == "bubblewrap":
        raise BadInput(f"the image {options.image} needs Docker, but the sandbox is bubblewrap")
    return bool(options.image)


def _method(options: MineOptions) -> Method:
    requirements = tuple(parsed(options.requirements or ()))
    if len(requirements) < len(options.requirements or ()):
        raise BadInput("--with takes one requirement, such as 'numpy<2'; repeat it for more")
    if options.python and not re.fullmatch(r"3\.\d+(\.\d+)?", options.python):
        raise BadInput(f"--python takes a version such as 3.11, not `{options.python}`")
    # A comma also separates the bounds of one package, as in nodejs>=20,<23.
    packages = (name for text in options.packages or () for name in re.split(r"[,\s]+(?=[A-Za-z_])", text.strip(", ")))
    tests = Tests(
        hidden=options.hide_tests,
        command=options.test.strip(),
        junit=options.junit,
        paths=options.test_files or [],
        time_limit_seconds=options.test_seconds,
    )
    return Method(
        tests,
        Resources(memory_mb=options.memory_mb, disk_mb=options.disk_mb),
        packages=tuple(filter(None, packages)),
        image=options.image,
        setup=options.setup.strip(),
        python=options.python,
        requirements=requirements,
        statement_model=options.statement_model,
    )


def _with_shipped_packages(history: History, method: Method) -> Method:
    """Taken for tests, such a package would be handed to the agent as the commit has it, answer and all."""
    tests = method.tests
    named_by_user = matcher(tests.paths)
    found = tests.layout.packages_named_like_tests(history.files(history.head))
    shipped = [folder for folder in found if not named_by_user(f"{folder}/__init__.py")]
    if shipped:
        _say(f"These hold no test, so they count as source: {', '.join(shipped)}")
    paths = [*tests.paths, *(f"!/{folder}/" for folder in shipped)]
    return replace(method, tests=Tests.model_validate(tests.model_dump() | {"paths": paths}))


def _candidates(history: History, method: Method, commits: int) -> list[Candidate]:
    """Also says what about the repository limits the result."""
    files, layout = history.files(history.head), method.tests.layout
    tests = list(filter(layout.is_test, files))
    if not tests:
        raise BadInput(f"{history.repository} has no file that looks like a test; name its tests with --test-files")
    if not method.tests.command and not any(path.endswith(".py") for path in tests):
        raise BadInput(
            f"{history.repository} has no Python tests; give --test, with --packages or --image, and --setup"
        )
    if history.dirty:
        _say("The repository has uncommitted changes. Only its commits are mined.")
    if submodules := [path for path, entry in files.items() if entry.mode == SUBMODULE]:
        _say(f"Submodules stay empty, so tests that need them are left out: {', '.join(submodules[:5])}")
    selection = select(history, layout, commits)
    searched = len(selection.candidates) + selection.passed_over.total()
    if history.shallow and selection.passed_over["with no parent"]:
        _say("This is a shallow clone; `git fetch --unshallow` brings the older commits.")
    others = ", ".join(f"{number} {reason}" for reason, number in selection.passed_over.most_common())
    _say(f"{plural(searched, 'commit')}: {plural(len(selection.candidates), 'candidate')}, {others}".rstrip(", "))
    return selection.candidates


def _report(mined: Mined, place: str) -> None:
    commit = mined.candidate.commit
    if mined.task:
        expected = mined.task.expected
        result = f"kept: {plural(len(expected.failing), 'test')} to mend, {len(expected.passing):,} to keep passing"
    else:
        assert mined.dropped
        result = f"dropped{'' if mined.dropped.for_good else ' for now'}: {mined.dropped}"
    _say(f"{place} {commit.id[:8]} {commit.subject[:60]}\n    {result}")


def _model(options: MineOptions) -> Endpoint | None:
    if not options.statement_model:
        if options.base_url or options.api or options.price or options.budget_usd is not None:
            raise BadInput("--base-url, --api, --price and --budget-usd need --statement-model")
        return None
    if "/" not in options.statement_model:
        raise BadInput("--statement-model takes a live PROVIDER/MODEL, like openai/gpt-5.6-sol")
    choice = ModelChoice(options.statement_model, options.base_url, options.api, "default", options.price)
    model = choose_endpoint(choice, datetime.now(UTC), with_key=True)
    check_caps({"--budget-usd": options.budget_usd}, {}, [model])
    return model


@contextlib.asynccontextmanager
async def _writer(options: MineOptions, model: Endpoint | None, journals: Path) -> AsyncIterator[Writer | None]:
    if model is None:
        yield None
        return
    async with Meter.open(model, chosen_caps(options.budget_usd, None, model), journals) as meter:
        client = Client(await meter.access_to(OtherModel()))

        async def write(system: str, request: str) -> str:
            try:
                reply = await client.ask("statement", system, request, STATEMENT_TOKENS, None)
            except Overflow as error:
                raise Dropped(f"its diff is too long for the model: {error}") from error
            except ModelError as error:
                raise Fault(
                    f"{model.info.name} wrote no statement: {error}; the same command goes on from here"
                ) from error
            if reply.stop == "length":
                raise Dropped("the model's statement was cut off", for_good=False)
            return reply.message.text

        try:
            yield write
        finally:
            await client.close()
            _say(meter.spending)
