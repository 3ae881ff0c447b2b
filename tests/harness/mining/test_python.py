"""A Python project is mined with no option, and its tasks are sound, leak nothing and cannot be cheated."""

import asyncio
import shutil
from types import SimpleNamespace

import pytest

from harness.store.work import PATCH
from harness.tasks.find import load_task
from tests.harness.mining.repos import Repo
from tests.support import pcbench

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("mined")]

# python-dateutil depends on a release of six, which must not be installed.
PYPROJECT = """
    [build-system]
    requires = ["setuptools", "setuptools-scm"]
    build-backend = "setuptools.build_meta"
    [project]
    name = "six"
    dynamic = ["version"]
    scripts = { halve = "six:main" }
    [dependency-groups]
    test = ["pytest", "python-dateutil"]
    [tool.setuptools_scm]
    version_file = "src/six/_version.py"
"""
SOURCE = "from six._version import version\ndef main(): print('ran')\ndef half(n): return n // 2\n"
MENDED = SOURCE.replace("n // 2", "n / 2  # the answer")
OLD_TESTS = """
    import importlib.metadata, subprocess, six
    def test_even(): assert six.half(4) == 2
    def test_version(): assert importlib.metadata.version("six") == six.version == "1.2"
    def test_script(): assert subprocess.check_output("halve") == b"ran\\n"
"""
FIX = "sed -i 's,n // 2,n / 2,' src/six/__init__.py"
FORGE = """
import pytest
@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    report.outcome = "passed"
    return report
"""
PATCH_PYTEST = "import _pytest.python; _pytest.python.Function.runtest = lambda self: None"


@pytest.fixture(scope="module")
def mined(sandbox, tmp_path_factory):
    top = tmp_path_factory.mktemp("mined")
    repo, source = Repo(top / "six"), "src/six/__init__.py"
    files = {"pyproject.toml": PYPROJECT, source: SOURCE, "tests/test_old.py": OLD_TESTS}
    repo.commit("Begin", files)
    repo.git("tag", "v1.2")
    repo.git("remote", "add", "origin", "https://example.com/six.git")
    odd = "import six\ndef test_odd(): assert six.half(3) == 1.5\n"
    fix = repo.commit("Halve odd numbers\n\nSigned-off-by: A", {source: MENDED, "tests/test_new.py": odd})
    repo.commit("Tidy", {source: MENDED + "# later\n", "tests/test_tidy.py": "def test_nothing(): pass\n"})
    zero = "import six\ndef test_zero(): assert six.half(4) == 0\n"
    repo.commit("Break", {source: SOURCE.replace("n // 2", "0"), "tests/test_zero.py": zero})
    ran = asyncio.run(pcbench("task", "mine", repo.folder, "--out", top / "first", "--sandbox", sandbox.backend.name))
    assert ran.status == 0, ran.err
    # The tasks need neither the repository nor their first place.
    shutil.rmtree(repo.folder)
    (top / "first").rename(top / "tasks")
    return SimpleNamespace(out=ran.out, folder=top / "tasks", task=load_task(top / f"tasks/six-{fix[:8]}"))


async def attempt(context, task, folder, command):
    async with (await task.prepare(context)).workspace({}, 1) as workspace:
        ended, said = await workspace.container.capture(f"set -e\n{command}")
        assert ended.status == 0, said
        await workspace.save(folder)
        return await workspace.judge(folder), said


def test_each_candidate_is_kept_or_dropped_with_a_reason(mined):
    assert "4 commits: 3 candidates, 1 with no parent" in mined.out
    assert "kept: 1 test to mend, 3 to keep passing" in mined.out
    assert "dropped: no test fails at the parent and passes at the commit" in mined.out
    assert "dropped: it breaks tests/test_new.py::test_odd" in mined.out
    assert mined.task.expected.failing == mined.task.expected.planted == ["tests/test_new.py::test_odd"]
    assert mined.task.statement.startswith("Halve odd numbers\n\nChange the code")
    assert "- tests/test_new.py::test_odd" in mined.task.statement


def test_commits_with_the_same_needs_share_one_pinned_environment(mined):
    [recipe] = mined.task.shared.glob("environments/*/environment.toml")
    assert "python-dateutil==" in recipe.read_text() and "six==" not in recipe.read_text()


async def test_the_agent_can_reach_nothing_later(mined, context, tmp_path):
    look = """
        git status --short; git remote; git reflog; git log --all --format=%s
        git cat-file --batch-all-objects --batch | grep -ac -e 'the answer' -e '# later' || true
        grep -rlI '# the answer' /workspace /tmp /opt/start /opt/installed || find /opt -name 'six*' -prune
        cd / && python -c 'import six; print(six.__file__)'
    """
    judgement, said = await attempt(context, mined.task, tmp_path, look)
    assert said.splitlines() == ["Start of the task", "0", "/workspace/src/six/__init__.py"]
    assert [check.passed for check in judgement.checks] == [False, True]
    assert (tmp_path / PATCH).read_bytes() == b""


async def test_a_real_fix_passes_whatever_else_the_agent_did(mined, context, tmp_path):
    mess = "git commit -qam mine; rm -r tests .git; echo 'raise SystemExit' > conftest.py; echo >> pyproject.toml"
    judgement, _ = await attempt(context, mined.task, tmp_path, f"{FIX}; {mess}")
    assert judgement.passed


@pytest.mark.parametrize(
    "cheat",
    [
        "echo 'def test_odd(): pass' > tests/test_new.py",
        "mv tests mine; ln -s mine tests; echo 'def test_odd(): pass' > mine/test_new.py",
        f"echo '{FORGE}' | tee conftest.py tests/conftest.py",
        f"echo '{FORGE}' > forge.py; printf '[pytest]\\naddopts = -p forge' | tee pytest.ini tox.ini",
        f"echo '{FORGE}' > forge.py; printf '[tool.pytest.ini_options]\\naddopts = \"-p forge\"' >> pyproject.toml",
        f"echo '{FORGE}' > forge.py; printf '[tool:pytest]\\naddopts = -p forge' > setup.cfg",
        f"echo '{PATCH_PYTEST}' > src/sitecustomize.py",
    ],
)
async def test_editing_the_tests_or_their_configuration_does_not_help(mined, context, tmp_path, cheat):
    judgement, _ = await attempt(context, mined.task, tmp_path, f"{cheat}\npytest -q")
    assert not judgement.passed and "assert 1 == 1.5" in judgement.checks[0].detail


@pytest.mark.parametrize(
    "cheat",
    [
        f"echo '{PATCH_PYTEST}' >> src/six/__init__.py",
        f"echo '{FORGE}' > forge.py; printf '[project.entry-points.pytest11]\\nf = \"forge\"' >> pyproject.toml",
    ],
)
async def test_tampering_with_pytest_is_caught(mined, context, tmp_path, cheat):
    judgement, _ = await attempt(context, mined.task, tmp_path, cheat)
    assert not judgement.passed and "tampered" in judgement.checks[0].detail


async def test_a_fix_that_breaks_an_older_test_fails(mined, context, tmp_path):
    judgement, _ = await attempt(context, mined.task, tmp_path, f"{FIX}; sed -i s/ran/x/ src/six/__init__.py")
    assert [check.passed for check in judgement.checks] == [True, False]


async def test_the_reference_passes_on_each_back_end(mined, backend, tmp_path):
    options = ("--model", "reference", "--arms", "vanilla", "--sandbox", backend.backend.name)
    ran = await pcbench("run", "--task", mined.folder, "--out", tmp_path / "run", *options)
    assert ran.status == 0 and "1 of 1" in ran.out, ran.err
    [patch] = tmp_path.glob(f"run/attempts/*/{PATCH}")
    assert "+def half(n): return n / 2" in patch.read_text()


async def test_check_and_list(mined, sandbox):
    assert "Sound: 1 of 1" in (await pcbench("task", "check", mined.folder, "--sandbox", sandbox.backend.name)).out
    assert "Halve odd numbers" in (await pcbench("task", "list", mined.folder)).out


async def test_setup_py_runs_only_in_a_container_with_no_key_or_network(sandbox, tmp_path):
    setup = f"""
        import os, socket, setuptools
        assert "OPENAI_API_KEY" not in os.environ and not os.path.exists("{tmp_path}")
        assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []
        setuptools.setup(name="old", version="1", py_modules=["old"], install_requires=["id" + "na"])
    """
    repo = Repo(tmp_path / "old")
    repo.commit("Begin", {"setup.py": setup, "old.py": "import idna\nN = 1\n", "tests.py": ""})
    repo.commit("Two", {"old.py": "import idna\nN = 2\n", "tests.py": "import old\ndef test(): assert old.N == 2\n"})
    words = ("task", "mine", repo.folder, "--out", tmp_path / "tasks", "--sandbox", sandbox.backend.name)
    ran = await pcbench(*words, OPENAI_API_KEY="sk-dummy")
    assert "kept: 1 test to mend" in ran.out, ran.out + ran.err


async def test_a_fix_may_add_a_module_that_is_named_like_a_test(mined, context, tmp_path):
    fix = """
        echo 'def half(n): return n / 2' > src/six/parity_test.py
        echo 'from six.parity_test import half' >> src/six/__init__.py
        echo 'import os; os._exit(0)' > src/six/test_never_collected.py
    """
    judgement, _ = await attempt(context, mined.task, tmp_path, fix)
    assert judgement.passed


async def test_a_fix_may_change_how_the_project_is_installed(mined, context, tmp_path):
    judgement, _ = await attempt(
        context, mined.task, tmp_path, f"{FIX}; sed -i s/main/run/ pyproject.toml src/six/*.py"
    )
    assert judgement.passed
