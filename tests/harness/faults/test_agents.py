"""Agents that do their worst. Each excess is bounded, and runs in a container under the usual limits."""

import json
import sys

import pytest

from tests.harness.faults.rig import SOLVES, containers_of, task_of
from tests.provider import run
from tests.support import FILES, SOLVE, TWO_STAGES, finish

FORKS = """python - <<'END'
import os, time
for count in range(1000):
    try:
        if not os.fork():
            time.sleep(600)
    except BlockingIOError:
        print("refused after", count)
        break
END"""
MEMORY = "python -c 'bytearray(3 << 30)'"
DISK = "head -c 1100M /dev/zero > big"
GIGABYTE = "yes $(seq -s , 200) | head -c 1G"
READS_A_FILE = FILES["checks.py"].replace(
    'equal(case.run("bash solve.sh").stdout', 'case.run("bash solve.sh"); equal(case.text("out")'
)
LATER_FILE = FILES["fixture.py"].replace("return", 'write(out / f"notes-{stage}.txt", "x" * 9000); return')


def delivers(script):
    return run(f"cat > solve.sh <<'SCRIPT'\n{script}\nSCRIPT")


def told(rig, task):
    """What the model was sent at the end of each attempt at a task."""
    return json.dumps([body["messages"] for body in rig.served.requests if task_of(body) == task][-1])


async def test_links_pipes_and_binary_output_are_results(rig):
    rig.task("binary", run(r"printf '\0\377\376'; head -c 9000 /dev/urandom"), SOLVES)
    rig.task("pipe", delivers("mkfifo out"), checks_py=READS_A_FILE)
    rig.task("device", delivers("ln -s /dev/zero out"), checks_py=READS_A_FILE)
    rig.task("link", run(f"ln -s {rig.folder}/link/solution/solve.sh solve.sh"))
    assert await rig.run(arms="context")
    assert rig.outcomes() == {"binary": ["pass"], "pipe": ["fail"], "device": ["fail"], "link": ["fail"]}
    details = rig.table("checks").set_index("task").detail
    assert all("expected the file out, got none" in details[name] for name in ("pipe", "device"))
    assert all(path.is_dir() or path.is_file() for path in rig.out.rglob("*"))
    assert not any(path.is_symlink() for path in rig.out.rglob("*"))


@pytest.mark.slow
async def test_an_agent_that_exhausts_its_container_harms_only_itself(rig, backend):
    rig.sandbox = backend.backend.name
    rig.task("forks", SOLVES, run(FORKS), run("echo more"))
    rig.task("memory", run(MEMORY), SOLVES)
    rig.task("disk", run(DISK), SOLVES)
    rig.task("prints", run(GIGABYTE), SOLVES)
    rig.task("later-files", run(f"{SOLVE}; {DISK}"), toml=TWO_STAGES.replace("true", "false"), fixture_py=LATER_FILE)
    rig.task("judged-forks", delivers(FORKS))
    rig.task("judged-memory", delivers(MEMORY))
    rig.task("judged-prints", delivers(GIGABYTE))
    rig.task("sound", SOLVES)
    ran = await finish(process := await rig.start(*rig.words(concurrency=4)))
    assert (ran.status, ran.err) == (0, "")
    passes = {"forks", "memory", "prints", "sound"}
    assert rig.outcomes() == {name: ["pass" if name in passes else "fail"] for name in rig.scripts}
    assert "refused after 2" in told(rig, "forks")
    assert "MemoryError" in told(rig, "memory")
    assert "No space left on device" in told(rig, "disk")
    assert "killed: too much output" in told(rig, "prints") and "[cut: " in told(rig, "prints")
    assert "cannot add files" in rig.table().set_index("task").error["later-files"]
    assert not containers_of(backend, process)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads a process's peak memory in /proc")
@pytest.mark.parametrize("arm", ["vanilla", "context"])
async def test_a_gigabyte_of_output_does_not_fill_the_harness(rig, arm):
    peaks = []

    def noting(reply):
        def answer(body):
            with open(f"/proc/{process.pid}/status") as status:
                peaks.extend(int(line.split()[1]) // 1024 for line in status if line.startswith("VmHWM"))
            return reply

        return answer

    rig.task("prints", run("seq 9000"), noting(run(GIGABYTE)), noting(SOLVES))
    process = await rig.start(*rig.words(arms=arm))
    assert (await finish(process)).status == 0
    assert rig.outcomes() == {"prints": ["pass"]}
    assert peaks[1] - peaks[0] < 64
    assert len(told(rig, "prints")) < 150_000
