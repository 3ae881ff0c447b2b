"""What the viewer reads from an attempt's folder, and what it leaves alone."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.commands.results import view
from harness.store.evidence import read_evidence
from harness.store.work import ALL_BYTES, FILE_BYTES, MOST_FILES, read_deliverables, read_patch
from reports.data.evidence import Evidence
from reports.data.schema import AttemptKey

SECRET = '{"type": "compaction", "summary": "not for the page", "id": "not for the page"}\n'


@pytest.fixture
def folder(tmp_path):
    """An attempt's folder in a copy of the released sample."""
    shutil.copytree(Path(__file__).with_name("samples") / "format-1", tmp_path / "run")
    return tmp_path / "run/attempts/echo.context.1.1"


def page_of(folder):
    view(folder.parents[1], None, "first", launch=False)
    return (folder.parents[1] / "report.html").read_text()


def test_a_patch_is_split_into_its_files(tmp_path):
    def git(*words):
        return subprocess.run(["git", *words], cwd=tmp_path, capture_output=True, check=True).stdout

    git("init")
    (tmp_path / "a b/c.sql").parent.mkdir()
    (tmp_path / "a b/c.sql").write_text("-- old\nkept\n")
    git("add", ".")
    start = git("write-tree").strip()
    (tmp_path / "a b/c.sql").write_text("++ new\nkept\ndiff --git a/x b/x\n")
    (tmp_path / "big.lock").write_text("line\n" * FILE_BYTES)
    (tmp_path / "logo.png").write_bytes(b"\0\1")
    (tmp_path / 'é"\t.txt').write_text("last\n")
    git("add", ".")
    (patch := tmp_path / "patch").write_bytes(git("diff", "--cached", "--binary", "--no-renames", start))
    small, big, logo, last = read_patch(patch).listed
    assert (small.name, small.summary, small.note) == ("a b/c.sql", "+2 −1", "")
    assert (big.summary, len(big.text), "the run folder holds the rest" in big.note) == ("+50,000 −0", FILE_BYTES, True)
    assert (logo.summary, logo.text) == ("binary", "")
    assert (last.name, last.text.endswith("+last\n")) == ('é"\t.txt', True)
    patch.write_bytes(b"")
    assert read_patch(patch).listed == []


@pytest.mark.parametrize("name", ["artifacts", "steps/first/artifacts"])
def test_a_harbor_task_delivers_its_artifacts(folder, name):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / "deliverables").rename(folder / name)
    assert page_of(folder).count("solve.sh</code>") == 2


def test_deliverables_are_shown_up_to_a_limit(tmp_path):
    for number in range(MOST_FILES + 3):
        (tmp_path / f"{number:03}.txt").write_text("x" * (FILE_BYTES + 1 if number < 20 else 1))
    files = read_deliverables(tmp_path)
    assert (len(files.listed), files.more) == (MOST_FILES, 3)
    assert sum(len(file.text) for file in files.listed) == ALL_BYTES
    assert all(file.note for file in files.listed)


@pytest.mark.parametrize(
    "name", ["deliverables/file", "changes.patch", "transcript.jsonl", "seen.jsonl", "first_request.json"]
)
def test_no_link_to_a_file_is_followed(folder, tmp_path, name):
    (tmp_path / "secret").write_text(SECRET)
    (folder / name).unlink(missing_ok=True)
    (folder / name).symlink_to(tmp_path / "secret")
    page = page_of(folder)
    assert "not for the page" not in page
    assert "which is not followed" in page or "so it is not read" in page


@pytest.mark.parametrize("name", ["deliverables/folder", "deliverables", ""])
def test_no_link_to_a_folder_is_followed(folder, tmp_path, name):
    (outside := tmp_path / "outside").mkdir()
    (outside / "transcript.jsonl").write_text(SECRET)
    shutil.rmtree(folder / name, ignore_errors=True)
    (folder / name).symlink_to(outside)
    assert "not for the page" not in page_of(folder)


@pytest.mark.parametrize("task", ["../attempts/echo", "a\0b", "x" * 5000])
def test_a_name_from_a_table_cannot_lead_elsewhere(folder, task):
    key = AttemptKey(task=task, arm="context", repeat=1, attempt=1)
    assert read_evidence(folder.parents[1], key, []) == Evidence()


def test_odd_files_do_not_stop_the_page(folder):
    os.mkfifo(folder / "deliverables/pipe")
    os.mkfifo(folder / "changes.patch")
    (folder / "deliverables" / os.fsdecode(b"caf\xe9.txt")).write_bytes(b"caf\xe9 au lait")
    (folder / "attempt.json").unlink()
    page = page_of(folder)
    assert ("Not a regular file" in page, "caf\ufffd au lait" in page, page.count("seen as it is")) == (True, True, 4)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("transcript.jsonl", b"\xff\xfe{"),
        ("transcript.jsonl", b"[]\n"),
        ("seen.jsonl", b"7\n"),
        ("seen.jsonl", b'{"id": [], "call": 1, "text": ""}\n'),
        ("first_request.json", b"{"),
    ],
)
def test_damage_costs_one_part_and_does_not_give_away_the_path(folder, tmp_path, name, damage):
    (folder / name).write_bytes(damage)
    page = page_of(folder)
    assert (page.count("cannot be shown"), page.count("solve.sh</code>")) == (1, 2)
    assert "seen as it is" in page
    assert str(tmp_path) not in page
