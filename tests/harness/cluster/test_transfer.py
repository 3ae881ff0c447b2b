import pickle
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from arms.definition import load_arms
from harness.cluster.transfer import MOST_SENT, PIECE, Piece, pack, unpack
from harness.errors import BadInput
from harness.run.experiment import Experiment, Setup
from harness.run.resume import differences
from harness.run.spec import RunSpec
from harness.tasks.find import select_tasks
from tests.support import SOLVE, make_task

ARM = """
[host]
command = "/opt/tool/agent"
mounts = { "/opt/tool" = "tool", "/opt/notes" = "notes.txt" }
[proxy]
command = "python $HERE/proxy.py"
"""


def experiment_in(folder):
    task = make_task(folder / "écho task", steps=[{"command": SOLVE}, {"text": "Done."}])
    (folder / "tool/empty").mkdir(parents=True)
    (folder / "tool/agent").write_bytes(b"#" * (2 * PIECE + 1))
    (folder / "tool/agent").chmod(0o700)
    (folder / "tool/python").symlink_to("/usr/bin/python3")
    for name, text in {"own.toml": ARM, "notes.txt": "", "proxy.py": "pass", ".env": "KEY=secret"}.items():
        (folder / name).write_text(text)
    tasks, arms = select_tasks(["1", str(task)]), load_arms(["context", str(folder / "own.toml")])
    return Experiment.check(RunSpec(scheduler="anywhere"), tasks, arms, datetime.now(UTC))


def test_own_tasks_and_arms_need_no_shared_disk(tmp_path):
    sent, setup = experiment_in(tmp_path / "here"), Setup("bubblewrap", "", [], {})
    described = sent.describe(setup)
    trees, order = pack(sent)
    (tmp_path / "there").mkdir()
    for piece in (piece for tree in trees for piece in tree.pieces()):
        piece.store(tmp_path / "there" / piece.tree)
    shutil.rmtree(tmp_path / "here")

    arrived = unpack(pickle.loads(pickle.dumps(order)), tmp_path / "there")

    assert differences(described, arrived.describe(setup)) == ""
    tool, here = arrived.arms[1].needs.mounts["/opt/tool"], Path(arrived.arms[1].settings.proxy.here)
    assert (tool / "agent").stat().st_mode & 0o777 == 0o755 and (tool / "empty").is_dir()
    assert (tool / "python").readlink() == Path("/usr/bin/python3")
    assert (here / "proxy.py").read_text() == "pass" and not (here / ".env").exists()


def test_too_much_to_send_is_refused(tmp_path):
    experiment = experiment_in(tmp_path)
    with (tmp_path / "tool/sparse").open("wb") as file:
        file.truncate(MOST_SENT + 1)
    with pytest.raises(BadInput, match="more than 2 GiB"):
        pack(experiment)


def test_a_piece_stays_in_its_folder(tmp_path):
    with pytest.raises(OSError, match="outside"):
        Piece("attempt", "../stray", "file").store(tmp_path / "attempt")
    assert not (tmp_path / "stray").exists()
