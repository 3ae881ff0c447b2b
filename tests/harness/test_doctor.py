import re

import pytest

from tests.support import KEY, pcbench


def findings(ran):
    """The lines that begin with each level and subject."""
    found = {}
    for level, subject, text in re.findall(r"^(ok|note|warning|problem) +(\w+) +(.*)$", ran.out, re.MULTILINE):
        found[level, subject] = found.get((level, subject), "") + text
    return found


@pytest.fixture
def no_daemon(tmp_path):
    return {"DOCKER_HOST": f"unix://{tmp_path}/none.sock"}


async def test_a_sound_machine_is_ready_and_no_key_is_shown(sandbox, tmp_path, no_daemon):
    environment = no_daemon if sandbox.backend.name == "bubblewrap" else {}
    ran = await pcbench("doctor", cwd=tmp_path, OPENAI_API_KEY=KEY, **environment)

    found = findings(ran)
    assert ran.status == 0, ran.out + ran.err
    assert "auto takes it" in found["ok", sandbox.backend.name] and "Python 3.12" in found["ok", "runtime"]
    assert not environment or "start one" in found["note", "docker"]
    assert "OPENAI_API_KEY is set" in found["ok", "keys"] and "ANTHROPIC_API_KEY" in found["note", "keys"]
    assert KEY not in ran.out + ran.err and not list(tmp_path.iterdir())


async def test_each_problem_comes_with_what_to_do(tmp_path):
    for name in ("runs", "cache"):
        (tmp_path / name).write_text("a file in the way")
    ran = await pcbench("doctor", cwd=tmp_path, PCBENCH_CACHE=str(tmp_path / "cache"), ANTHROPIC_API_KEY=f"“{KEY}”")

    found = findings(ran)
    assert ran.status == 1 and not ran.err
    assert "PCBENCH_CACHE" in found["problem", "cache"] and "--out" in found["problem", "runs"]
    assert "ANTHROPIC_API_KEY" in found["problem", "keys"] and KEY not in ran.out


async def test_a_damaged_runtime_is_a_problem(sandbox, tmp_path, no_daemon):
    (tmp_path / "cache/runtimes" / sandbox.base.digest).mkdir(parents=True)
    ran = await pcbench("doctor", cwd=tmp_path, PCBENCH_CACHE=str(tmp_path / "cache"), **no_daemon)

    found = findings(ran)
    assert ran.status == 1 and "neither" in found["problem", "sandbox"]
    assert f"delete {tmp_path}/cache/runtimes" in found["note", "bubblewrap"]
