"""Every attempt on a repository keeps its patch."""

import shutil
import subprocess
from pathlib import Path

import pytest

import harness
from harness.sandbox.container import TransferError
from harness.sandbox.spec import Spec
from harness.store.work import PATCH
from harness.tasks import patch
from harness.tasks.find import load_task
from harness.tasks.patch import baseline
from tests.support import make_task

TEMPLATE = Path(harness.__file__).parent / "templates/repo"
START = r"""
git init -q . && git config user.name A && git config user.email a@example.com
printf 'one\r\n' > text; echo gone > gone; echo run > script; echo kept > kept.log
echo '*.log' > .gitignore; echo '* text=auto' > .gitattributes
git add -Af . && git commit -qm start && echo before > untracked
"""
WORK = r"""
printf 'two\r\n' >> text; rm gone; chmod +x script; printf '\0\1\377' > 'new é'; ln -s text link
echo more >> kept.log; echo noise > other.log
"""


def files(folder):
    paths = (path for path in folder.iterdir() if path.name not in (".git", "other.log"))
    return {path.name: (path.read_bytes(), path.lstat().st_mode & 0o170100) for path in paths}


@pytest.fixture
async def container(sandbox):
    async with sandbox.start(Spec(await sandbox.with_packages(["git"], TEMPLATE))) as container:
        yield container


@pytest.mark.parametrize(
    "then",
    [
        "true",
        "git add -A && git commit -qm work && git checkout -qb other",
        "rm -rf .git",
        "echo junk | tee .git/HEAD .git/index .git/config ~/.gitconfig",
        "git config --global diff.noprefix true; git init -q inner",
    ],
)
async def test_the_patch_rebuilds_the_work_whatever_became_of_git(container, tmp_path, then):
    await container.capture(START)
    async with baseline(container) as start:
        assert (await container.capture(f"{WORK}\n{then}"))[0].status == 0
        await start.save_patch(tmp_path)
    for name, script in (("done", START + WORK), ("patched", f"{START}\nrm -rf .git; git apply ../{PATCH}")):
        (tmp_path / name).mkdir()
        subprocess.run(["bash", "-ec", script], cwd=tmp_path / name, check=True, capture_output=True)
    assert files(tmp_path / "patched") == files(tmp_path / "done")
    assert b"other.log" not in (tmp_path / PATCH).read_bytes()


async def test_a_folder_that_is_no_repository_has_no_baseline(container):
    async with baseline(container) as start:
        assert start is None


async def test_a_patch_that_is_too_large_is_not_kept_in_part(container, tmp_path, monkeypatch):
    monkeypatch.setattr(patch, "MOST_PATCH", 2**20)
    await container.capture(START)
    async with baseline(container) as start:
        await container.capture("seq 500000 > large")
        with pytest.raises(TransferError, match="over 1 MiB"):
            await start.save_patch(tmp_path)
    assert not (tmp_path / PATCH).exists()


async def test_a_kit_task_on_a_repository_keeps_its_patch(context, tmp_path):
    prepared = await load_task(shutil.copytree(TEMPLATE, tmp_path / "task")).prepare(context)
    async with prepared.workspace({}, 1) as workspace:
        await workspace.begin_stage(1)
        await workspace.container.capture("echo '# note' >> smoothing/__init__.py")
        await workspace.save(tmp_path)
    text = (tmp_path / PATCH).read_text()
    assert text.count("diff --git") == 1 and text.endswith("+# note\n")


async def test_a_kit_task_sets_its_memory_and_disk(context, tmp_path):
    prepared = await load_task(make_task(tmp_path, "memory_mb = 3000\ndisk_mb = 20\n")).prepare(context)
    async with prepared.workspace({}, 1) as workspace:
        _, said = await workspace.container.capture("ulimit -d; df -m --output=size /workspace | tail -1")
    assert said.split() == [str(3000 * 1024), "20"]
