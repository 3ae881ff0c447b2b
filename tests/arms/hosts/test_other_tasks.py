"""Claude Code and Codex on mined and Harbor tasks, with files of their arm's."""

import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from tests.arms.hosts.parts import write_arm
from tests.harness.mining.repos import BASH, bash_project
from tests.harness.tasks.harbor import suite
from tests.harness.tasks.harbor.conftest import images  # noqa: F401
from tests.support import pcbench

pytestmark = pytest.mark.slow
INSTRUCTIONS = {"claude-code": "CLAUDE.md", "codex": "AGENTS.md"}
LIBRARIES = ["librt.so.1", "libpthread.so.0", "libdl.so.2", "libm.so.6"]
"""Parts of glibc that Claude Code needs, and that the tests' small image lacks."""


@pytest.fixture
def run(tmp_path):
    async def run(task, sandbox, **files):
        (tmp_path / "rules.md").write_text("Name every variable after a bird.\n")
        arms = [
            str(write_arm(tmp_path, f"my-{host}", extends=host, files={name: "rules.md", **files}))
            for host, name in INSTRUCTIONS.items()
        ]
        plan = ["--task", task, "--arms", ",".join(arms), "--model", "reference", "--sandbox", sandbox]
        ran = await pcbench("run", *plan, "--out", tmp_path / "run")
        assert ran.status == 0, ran.out + ran.err
        assert list(pd.read_parquet(tmp_path / "run/attempts.parquet").outcome) == ["pass"] * 2, ran.out + ran.err
        return sorted((tmp_path / "run/attempts").iterdir())

    return run


async def test_a_mined_task_passes_and_the_patch_is_only_the_agents(sandbox, tmp_path, run):
    repo = bash_project(tmp_path / "shop")
    repo.commit("Instruct", {"CLAUDE.md": "Old rules.\n", "NOTES.md": "Old notes.\n"})
    repo.add_function("one")
    await pcbench("task", "mine", repo.folder, "--out", tmp_path / "tasks", *BASH, "--sandbox", sandbox.backend.name)
    for folder in await run(tmp_path / "tasks", sandbox.backend.name, **{"NOTES.md": False}):
        patch = (folder / "changes.patch").read_text()
        assert "+one()" in patch and ".md" not in patch


async def test_a_harbor_task_passes_as_root_in_its_own_directory(images, tmp_path, run):  # noqa: F811
    untouched = '[ "$(<done)" = 0/app -a "$(<CLAUDE.md)" = old -a ! -e AGENTS.md -a ! -e ~/notes ]'
    files = {"tests/test.sh": suite.verifier(untouched), "solution/solve.sh": suite.script("echo $UID$PWD > done")}
    listed = subprocess.run(["ldd", shutil.which("bash")], capture_output=True, text=True).stdout.split()
    system = Path(next(word for word in listed if word.endswith("/libc.so.6"))).parent
    dockerfile = f"COPY *.so.* {system}/\nRUN echo old > CLAUDE.md"
    task = suite.make_task(tmp_path / "task", dockerfile=dockerfile, files=files)
    for name in LIBRARIES:
        shutil.copy(system / name, task / "environment")
    await run(task, "docker", **{"~/notes": "rules.md"})
