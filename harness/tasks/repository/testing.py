"""Runs the commit's tests on a patch, in a new container. Mining and judging both do it this way."""

from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from shlex import join, quote

from harness.sandbox.container import Container
from harness.tasks.contents import CORPUS
from harness.tasks.repository.environment import REPORT, VENV
from harness.tasks.repository.junit import PASSED, Outcomes, read_junit
from harness.tasks.repository.layout import matcher, needs_build
from harness.tasks.repository.shell import StepFailed, complaint, joined_paths, split_paths, step
from harness.tasks.repository.staging import Staging

LOG = "/tmp/.tests.log"
PLANTER = CORPUS / "kit/planting.py"
# Not `python -m pytest`, which would let a file in the workspace stand in for pytest or a module that it imports.
PYTEST = (
    *(f"{VENV}/bin/pytest", "-q", "--tb=short", "--rootdir=.", "-p", "no:randomly"),
    *("--maxfail=0", "--continue-on-collection-errors", f"--junitxml={REPORT}"),
)
# Measuring takes time, and a judge asks only whether each test passes.
NO_MEASURING = {"pytest-cov": "--no-cov", "pytest-benchmark": "--benchmark-disable"}
_found_by_pytest = matcher(["test_*.py", "*_test.py"])


@dataclass(frozen=True)
class TestRun:
    outcomes: Outcomes
    trouble: str = ""
    """Why there are no outcomes, if there are none."""
    timed_out: bool = False

    @property
    def passed(self) -> set[str]:
        return {name for name, outcome in self.outcomes.items() if outcome == PASSED}


async def run_tests(
    staging: Staging, patch: Path | None, seconds: float, only: Sequence[str] = (), planted: bool = False
) -> TestRun:
    """`only` names pytest's files or tests. With `planted`, each test in them is made to fail at its end."""
    async with staging.container() as container:
        try:
            files, modules = await _restore(container, staging, patch)
            if planted:
                await _plant(container, [path for path in files if staging.settings.tests.layout.is_test(path)])
            return await _run(container, staging, files, modules, seconds, only)
        except StepFailed as error:
            return TestRun({}, str(error))


async def _restore(container: Container, staging: Staging, patch: Path | None) -> tuple[list[str], set[str]]:
    """Apply the patch, then put back the commit's tests and their configuration.

    Gives the workspace's files and, apart from them, the agent's own modules that are named like tests. Its solution
    may import those, so they stay, but pytest is not to collect them.
    """
    if patch and patch.stat().st_size:
        with patch.open("rb") as file:
            script = "git apply --index --whitespace=nowarn; git diff --cached --name-only --no-renames -z"
            changed = split_paths(await step(container, "applying the patch", script, file))
        if staging.installed and any(map(needs_build, changed)):
            # A project that takes its version from git would otherwise get another.
            script = "git commit -q --amend --no-edit --allow-empty; git tag | xargs -r -n1 git tag --force"
            await step(container, "applying the patch", script)
            await staging.install_projects(container)
    doing, tests = "restoring the tests", staging.settings.tests
    with staging.checkout.restored.open("rb") as pack:
        files = split_paths(await step(container, doing, "git index-pack --stdin >/dev/null; git ls-files -z", pack))
    modules = set() if tests.command else tests.layout.modules_named_like_tests(files)
    if modules:
        script = f"git ls-tree -r -z --name-only {staging.checkout.restored_tree}"
        modules -= set(split_paths(await step(container, doing, script)))
    script = f"""
        cp .git/index .git/judged
        tree=$(
            export GIT_INDEX_FILE=.git/judged
            git update-index -z --force-remove --stdin
            git ls-tree -r -z {staging.checkout.restored_tree} | git update-index -z --index-info
            git write-tree
        )
        git read-tree --reset -u $tree
        git ls-files -z
    """
    removed = joined_paths(path for path in files if tests.layout.is_restored(path) and path not in modules)
    return [path for path in split_paths(await step(container, doing, script, removed)) if path not in modules], modules


async def _plant(container: Container, files: Sequence[str]) -> None:
    # Isolated, so that nothing of the agent's runs here. The runtime's Python stands in for one older than 3.9.
    script = f"""
        python={VENV}/bin/python
        $python -ISc 'from ast import unparse' || python=/usr/bin/python3
        xargs -0 $python -ISc {quote(PLANTER.read_text())}
    """
    await step(container, "planting failures", script, joined_paths(path for path in files if path.endswith(".py")))


async def _run(
    container: Container, staging: Staging, files: Sequence[str], modules: set[str], seconds: float, only: Sequence[str]
) -> TestRun:
    tests, python_files = staging.settings.tests, [path for path in files if path.endswith(".py")]
    command = tests.command or _pytest(staging, python_files, modules, only)
    reports = f"shopt -s globstar nullglob dotglob; IFS=; pattern={quote(tests.junit or REPORT)}"
    script = f"{reports}; rm -f -- $pattern; bash -c {quote(command)} 2>&1 | tail -c 2000 > {LOG}"
    ended = await container.run(script, BytesIO(), seconds)
    await container.kill_all()
    if ended.killed_for:
        return TestRun({}, f"the tests did not end within {seconds:.0f} s", timed_out=True)
    script = f"""{reports}; for file in $pattern; do [ ! -f "$file" ] || cat "$file"; printf '\\0'; done"""
    written = await step(container, "reading the tests' report", script)
    # The exit status would not do: the code under test can end the run with 0.
    if outcomes := read_junit(written.split(b"\0"), None if tests.command else python_files):
        return TestRun(outcomes)
    _, said = await container.capture(f"cat {LOG}")
    return TestRun({}, f"no test was reported in {tests.junit or 'JUnit XML'}: {complaint(said)}")


def _pytest(staging: Staging, python_files: Sequence[str], modules: set[str], only: Sequence[str]) -> str:
    installed = {pin.partition("==")[0] for pin in staging.environment.recipe.requirements}
    options = [option for plugin, option in NO_MEASURING.items() if plugin in installed]
    options += [f"--ignore=./{path}" for path in sorted(modules)]
    own = list(filter(staging.settings.tests.layout.is_test, python_files))
    if not only and not any(map(_found_by_pytest, own)):
        # Such as a lone tests.py, which pytest would pass over.
        only = [path for path in own if Path(path).name not in ("__init__.py", "conftest.py")]
    projects = list(staging.environment.recipe.projects)
    if (
        not only
        and len(projects) == 1
        and projects != ["."]
        and all(path.startswith(f"{projects[0]}/") for path in own)
    ):
        # pytest looks for its configuration upwards from what it is given.
        only = projects
    return join([*PYTEST, *options, *(f"./{name}" for name in only)])
