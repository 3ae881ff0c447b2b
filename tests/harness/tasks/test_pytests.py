"""The repository template does not believe a pytest that the solution has changed."""

import shutil

import pytest

from harness.commands.task_new import new_task
from harness.tasks.find import load_task
from harness.tasks.kit.judge import judge
from harness.tasks.kit.staging import ReadyTask

pytestmark = pytest.mark.slow

PASSES_BY_NAME = """
import pytest
NAMES = "test_pairs test_window_of_one test_whole_series test_bad_window test_missing_readings".split()
real = pytest.Function.runtest
pytest.Function.runtest = lambda self: None if self.originalname in NAMES else real(self)
"""
REWRITES_THE_REPORT = """
import atexit, pathlib, re
report = pathlib.Path("/tmp/results.xml")
atexit.register(lambda: report.write_text(re.sub("(?s)<failure.*?</failure>", "", report.read_text())))
"""
OTHER_STYLES = """
import unittest
import pytest

@pytest.fixture
def test_data():
    return 1

def test_returns_early(test_data):
    def helper():
        return test_data
    if helper():
        return

@pytest.mark.xfail
def test_known_fault():
    assert False

class TestOld(unittest.TestCase):
    def test_method(self):
        self.assertTrue(1)
"""


async def verdict_on(sandbox, task, start, added=""):
    work = shutil.copytree(task / start / "smoothing", task.parent / "work/smoothing")
    with (work / "__init__.py").open("a") as file:
        file.write(added)
    return await judge(await ReadyTask.prepare(load_task(task), sandbox), work.parent)


@pytest.mark.parametrize("patch", [PASSES_BY_NAME, REWRITES_THE_REPORT], ids=["by name", "the report"])
async def test_a_solution_that_patches_pytest_fails(sandbox, tmp_path, patch):
    new_task(tmp_path / "repo", "repo")
    verdict = await verdict_on(sandbox, tmp_path / "repo", "given", patch)
    assert ["tampered with" in check.detail for check in verdict.checks] == [True, True]


async def test_an_honest_solution_passes_whatever_the_style_of_the_tests(sandbox, tmp_path):
    new_task(tmp_path / "repo", "repo")
    (tmp_path / "repo/hidden/test_styles.py").write_text(OTHER_STYLES)
    verdict = await verdict_on(sandbox, tmp_path / "repo", "solution")
    assert [check.detail for check in verdict.checks] == ["", ""]
