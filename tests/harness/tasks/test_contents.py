"""How a task's files were saved, and its links."""

import pytest

from harness.errors import BadInput, Fault
from harness.models.scripted import Scripted
from harness.models.walkthrough import Step
from harness.sandbox.files import link_into
from harness.tasks.find import load_task
from harness.tasks.kit.staging import ReadyTask
from harness.tasks.protocol import SEED
from tests.support import FILES, SOLVE, attempt, make_task

OWN_TEXT = ["TASK.md", "task.toml", "checks.py", "fixture.py", "walkthrough.jsonl", "packages.linux-64.lock"]
OWN_TEXT += ["world.py", "hidden/test_hidden.py"]
DATA = ["given/app.py", "given/task.toml", "papers/1/example.py", "notes.md", "hidden/expected.csv"]
SAVINGS = [("utf-8", "\r\n"), ("utf-8-sig", "\n"), ("utf-8-sig", "\r\n")]


def full_task(folder, links=None, **files):
    make_task(folder, steps=[{"command": SOLVE}, {"text": "Done."}], **files)
    for path in (folder / name for name in OWN_TEXT + DATA):
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("# One\n# Two\n")
    for name, target in (links or {}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).unlink(missing_ok=True)
        (folder / name).symlink_to(target)
    return folder


def test_a_task_keeps_the_digest_that_stored_runs_hold(tmp_path):
    assert load_task(full_task(tmp_path)).digest == "a78637a7efabfe27"


@pytest.mark.parametrize(("encoding", "newline"), SAVINGS)
@pytest.mark.parametrize("name", OWN_TEXT + DATA)
def test_how_a_file_was_saved_counts_only_for_data(tmp_path, name, encoding, newline):
    before = load_task(full_task(tmp_path)).digest
    (tmp_path / name).write_text((tmp_path / name).read_text(), encoding, newline=newline)
    assert (load_task(tmp_path).digest == before) == (name in OWN_TEXT)


async def test_containers_get_plain_code_and_exact_data(sandbox, tmp_path):
    full_task(tmp_path)
    for name in ("world.py", "given/app.py"):
        (tmp_path / name).write_bytes(b"\xef\xbb\xbfpass\r\n")
    code = (await ReadyTask.prepare(load_task(tmp_path), sandbox)).code
    assert (code / "world.py").read_bytes() == b"pass\n"
    assert (code / "given/app.py").read_bytes() == b"\xef\xbb\xbfpass\r\n"


def test_where_a_given_link_leads_is_part_of_the_digest(tmp_path):
    targets = ["app.py", "task.toml", ".", "absent"]
    tasks = [full_task(tmp_path / str(number), {"given/link": target}) for number, target in enumerate(targets)]
    assert len({load_task(task).digest for task in tasks}) == len(targets)


async def test_given_links_stay_links_for_the_agent_and_the_judge(backend, tmp_path):
    links = {
        "given/alias.py": "app.py",
        "given/here": ".",
        "given/later": "absent",
        "given/inputs/same.txt": "word.txt",
        "given/src/kept": "../app.py",
        "given/src/turned": "../app.py",
        "given/TASK.md": "app.py",
        "given/notes.md": "../notes.md",
        "given/tests": "../hidden",
    }
    listing = "find . -type l -printf '%P>%l\\n' | sort; cat app.py notes.md tests/expected.csv"
    found = ["alias.py>app.py", "here>.", "inputs/same.txt>word.txt", "later>absent", "src/kept>../app.py"]
    texts = ["# One", "# Two"] * 3
    checks = f"""
        from kit import Case, check, equal

        @check
        def links():
            with Case() as case:
                equal(case.text("seen").splitlines(), {[*found, "src/turned>../app.py", *texts]}, "for the agent")
                equal(case.shell({listing!r}).stdout.splitlines(), {found + texts}, "for the judge")
                equal(case.text("inputs/same.txt"), case.truth, "through a link")
    """
    settings = FILES["task.toml"].replace('"solve.sh"', '"seen", "src"')
    task = full_task(tmp_path / "echo", links, checks_py=checks, task_toml=settings)
    command = f"({listing}) > seen; ln -sf ../../attempt.json src/turned; ln -s kept src/own"

    result = await attempt(backend, task, player=Scripted([Step(command=command), Step(text="Done.")]))

    assert result.attempt.outcome == "pass", result.why
    assert [path.name for path in (tmp_path / "attempt-vanilla/deliverables/src").iterdir()] == ["kept"]


@pytest.mark.parametrize(
    ("links", "message"),
    [
        ({"given/x": "../../outside.txt"}, "leaves the task"),
        ({"given/x": "{outside}"}, "leaves the task"),
        ({"given/here": ".", "given/x": "here/../here/../outside.txt"}, "cannot be copied"),
        ({"top": ".", "given/x": "../top/../outside.txt"}, "leaves the task"),
        ({"given/x": "../../echo/given/app.py"}, "leaves the task"),
        ({"papers/1/x": "../../.."}, "leaves the task"),
        ({"solution/x": "{outside}"}, "leaves the task"),
        ({"TASK.md": "../outside.txt"}, "leaves the task"),
        ({"given/x": "../solution/solve.sh"}, "cannot be copied"),
        ({"given/x": ".."}, "cannot be copied"),
    ],
)
def test_a_bad_link_is_refused_by_name(tmp_path, links, message):
    (outside := tmp_path / "outside.txt").write_text("Not the task's.")
    task = full_task(tmp_path / "echo", {name: target.format(outside=outside) for name, target in links.items()})
    with pytest.raises(BadInput, match=f"{[*links][-1]} is a link to .*{message}"):
        load_task(task)


def test_a_deliverable_behind_a_link_is_refused(tmp_path):
    settings = FILES["task.toml"].replace("solve.sh", "here/app.py")
    with pytest.raises(BadInput, match="name it by its real path"):
        load_task(full_task(tmp_path, {"given/here": "."}, task_toml=settings))


async def test_a_fixture_cannot_make_a_link_that_leaves_the_workspace(sandbox, tmp_path):
    fixture = "def generate(out, *_): (out / 'inputs/x').symlink_to('../../1.truth')"
    ready = await ReadyTask.prepare(load_task(make_task(tmp_path, fixture_py=fixture)), sandbox)
    with pytest.raises(Fault, match=r"inputs/x is a link to .* leaves the workspace"):
        await ready.fixture(SEED)


def test_a_later_input_replaces_a_link_and_is_not_written_through_it(tmp_path):
    for name in ("first", "second/a", "inputs", "beside"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "first/a").symlink_to("../beside")
    (tmp_path / "second/a/file").touch()
    for stage in ("first", "second"):
        link_into(tmp_path / stage, tmp_path / "inputs")
    assert (tmp_path / "inputs/a/file").is_file() and not list((tmp_path / "beside").iterdir())
