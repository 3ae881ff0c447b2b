"""A kept archive of each format still opens, whole. A sample is never made again: a new format gets a new one."""

import json
import shutil
from pathlib import Path

import pytest

from prime_context import Engine
from prime_context.archive.journal import FORMAT
from tests.prime_context.conversation import log


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_kept_archive_gives_what_it_gave(version, tmp_path):
    home = shutil.copytree(Path(__file__).with_name("samples") / f"format-{version}", tmp_path / "home")
    sent = json.loads((home / "sent.json").read_text())
    engine = Engine("kept", home, {})
    assert (engine.project(sent["history"]), engine.tools) == (sent["view"], sent["tools"])
    assert f"{log(30)}\\xff\na.c:3: error: no\n" in engine.recover({"action": "read", "id": "obs_1"})
    assert engine.recover({"action": "read", "id": "obs_4"}).endswith(log(40))
    assert engine.answer({"action": "inspect", "id": "obs_6"}).images[0].data == "iVBORw0KGgo="
    for kept in ("Never edit the files in vendor/.", "t1 write the docs", "obs_1"):
        assert kept in engine.command("task")
