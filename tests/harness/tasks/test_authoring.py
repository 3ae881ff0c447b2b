"""`pcbench task new`, `check` and `list`, as an outsider uses them."""

import pytest

from harness.commands.task_check import check_tasks
from harness.tasks.find import load_task
from prime_context.user_files import FileError
from tests.support import FILES, SOLVE, make_task, pcbench

LONG_SOLUTION = "# The reference, long enough that its text cannot turn up by chance.\ncat inputs/word.txt\n"
LEAKS = f"""
    from kit import write

    def generate(out, seed, stage, edge):
        write(out / "inputs/notes.txt", {LONG_SOLUTION!r})
"""
LENIENT = "from kit import check\n@check\ndef word(): pass"
OWN_INPUT = FILES["checks.py"].replace("case.truth", 'case.text("inputs/word.txt")')


def as_windows_saves_it(folder):
    for name in ("task.toml", "TASK.md", "wrong.toml", "fixture.py", "checks.py"):
        (folder / name).write_text((folder / name).read_text(), "utf-8-sig", newline="\r\n")


@pytest.mark.slow
async def test_a_new_task_passes_its_check_and_runs_from_anywhere_however_it_is_saved(sandbox, tmp_path):
    folder, on = tmp_path / "mes tâches" / "relevé d'heures", ("--sandbox", sandbox.backend.name)
    assert (await pcbench("task", "new", folder)).status == 0
    clean = load_task(folder)
    as_windows_saves_it(folder)
    assert (load_task(folder).settings, load_task(folder).messages) == (clean.settings, clean.messages)
    checked = await pcbench("task", "check", folder, *on)
    assert checked.status == 0, checked.out
    assert "none yet" not in checked.out
    ran = await pcbench("run", "--task", ".", "--out", tmp_path / "run", *on, cwd=folder)
    assert ran.out.count("] pass relevé d'heures") == 2


@pytest.mark.slow
async def test_the_repository_template_gets_git_pytest_and_numpy(sandbox, tmp_path):
    await pcbench("task", "new", tmp_path / "repo", "--template", "repo")
    checked = await pcbench("task", "check", tmp_path / "repo", "--sandbox", sandbox.backend.name)
    assert checked.status == 0, checked.out
    assert "none yet" not in checked.out

    # An answer that was committed and then taken back is still in the history.
    answer = (tmp_path / "repo/solution/smoothing/__init__.py").read_text()
    (tmp_path / "repo/given/answer.py").write_text(answer)
    fixture = tmp_path / "repo/fixture.py"
    fixture.write_text(
        fixture.read_text().replace("rm .git/index", "git rm -q answer.py; git commit -qm x; rm .git/index")
    )
    leaky = await pcbench("task", "check", tmp_path / "repo", "--only", "secrecy", "--sandbox", sandbox.backend.name)
    assert (leaky.status, "the agent can read" in leaky.out) == (1, True)


@pytest.mark.parametrize(
    ("part", "files", "complaint"),
    [
        (
            "fixture",
            {"fixture_py": FILES["fixture.py"].replace("{stage}", "{hash('a')}")},
            "fixture.py: stage 1 differs",
        ),
        ("fixture", {"fixture_py": "def generate(*_): pass"}, "fixture.py: two seeds give the same fixture"),
        (
            "fixture",
            {"fixture_py": "def generate(*_): 1 / 0"},
            "ZeroDivisionError: division by zero (fixture.py, line 1)",
        ),
        ("reference", {"solution/solve_sh": "echo word-1001-1"}, "solution: fails `word` on seed 2"),
        ("reference", {"checks_py": ""}, "there is no check"),
        ("untouched", {"checks_py": LENIENT}, "checks.py: an untouched workspace passes"),
        ("copied", {"checks_py": OWN_INPUT}, "checks.py: a copy of the visible answers passes"),
        ("wrong", {"checks_py": LENIENT}, 'wrong.toml: `word` passes the mistake "Prints the name"'),
        ("wrong", {"wrong_toml": ""}, "wrong.toml: no wrong solution shows `word` failing"),
        ("wrong", {"solution/solve_sh": "head inputs/word.txt"}, "is in solution/solve.sh 0 times"),
        ("secrecy", {"solution/solve_sh": LONG_SOLUTION, "fixture_py": LEAKS}, "solution/solve.sh in stage 1"),
        ("walkthrough", {"steps": [{"text": "No."}]}, "walkthrough.jsonl: no longer passes"),
        ("walkthrough", {"steps": [{"command": SOLVE}]}, "covers 0 stages, but the task has 1"),
    ],
)
async def test_each_flaw_gets_a_complaint_that_names_its_file(sandbox, tmp_path, capsys, part, files, complaint):
    assert not await check_tasks([str(make_task(tmp_path / "echo", **files))], part, sandbox.backend.name, 1)
    assert complaint in capsys.readouterr().out


async def test_a_task_can_bring_its_own_image(docker, tmp_path, capsys):
    client, tag = docker.backend.client, f"pcbench-test:{tmp_path.parent.name}"
    base = client.containers.create(docker.base.location, ["true"])
    image = base.commit(*tag.split(":"), changes=["ENV OWN=yes", 'ENTRYPOINT ["false"]'])
    base.remove()
    try:
        own = {"solution/solve_sh": '[ "$OWN" = yes ] && cat inputs/word.txt'}
        task = make_task(tmp_path / "echo", f'image = "{tag}"\n', **own)
        assert await check_tasks([str(task)], "reference", "auto", 1), capsys.readouterr().out
    finally:
        image.remove()
    missing = await pcbench("task", "check", task)
    assert (missing.status, "has no image" in missing.err) == (2, True)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("[[stages]]\n[[stages]]\n", "stage 2 needs a `message`"),
        ('[[stages]]\nmesage = "x"\n', r"unknown key `stages\[1\].mesage`; did you mean `message`"),
        ('[[services]]\nname = "a; b"\nport = 8000\n', r"`services\[1\].name`"),
        ('packages = ["git"]\nimage = "x"\n', "not both"),
    ],
)
def test_a_bad_task_file_names_the_cause(tmp_path, more, message):
    with pytest.raises(FileError, match=message):
        load_task(make_task(tmp_path, more))


@pytest.mark.parametrize("path", ["../x", "/etc/passwd", "inputs/a", "."])
def test_deliverables_stay_in_the_workspace(tmp_path, path):
    with pytest.raises(FileError, match="must be a file or folder in the workspace"):
        load_task(make_task(tmp_path, task_toml=FILES["task.toml"].replace("solve.sh", path)))


def test_the_digest_ignores_how_the_statement_was_saved_but_not_what_it_says(tmp_path):
    digest = load_task(make_task(tmp_path)).digest
    (tmp_path / "TASK.md").write_text(FILES["TASK.md"], "utf-8-sig", newline="\r\n")
    assert load_task(tmp_path).digest == digest
    (tmp_path / "TASK.md").write_text("Do otherwise.")
    assert load_task(tmp_path).digest != digest
    (tmp_path / "TASK.md").write_text("Do otherwise.", "utf-16")
    with pytest.raises(FileError, match="save it as UTF-8"):
        load_task(tmp_path)
