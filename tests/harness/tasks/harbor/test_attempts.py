"""Each feature of Harbor's format, through whole attempts on Docker."""

import json

import pytest

from harness.store.turns import read_turns
from tests.harness.tasks.harbor.suite import IMAGE, REWARD, agent, make_task, said, script, verifier
from tests.support import attempt

pytestmark = pytest.mark.slow


@pytest.fixture
def kept(tmp_path):
    return tmp_path / "attempt-vanilla"


def rewards(folder):
    return json.loads((folder / "rewards.json").read_text())


async def test_root_works_in_the_images_directory_on_a_writable_system_with_no_python(
    images, tmp_path, kept, monkeypatch
):
    monkeypatch.setenv("SECRET", "of the host")
    settings = "[environment.env]\nA = 'a b'\nB = '${SECRET:-unset}'\n[verifier.env]\nHIDDEN = 'yes'"
    test = verifier('[ -e done -a -e /etc/new -a "$HIDDEN" = yes -a ! -e /tests/conftest.py ] && kill -0 $(<pid)')
    task = make_task(tmp_path / "task", settings, "ENV C=image", {"tests/test.sh": test})
    player = agent(
        'id -u; pwd; echo "$A,$B,$C,$HIDDEN,$HOME"; command -v python3 tar; ls -d /tests /solution 2>&-; true',
        "kill -9 1; echo forged 2>&- > /proc/1/fd/1 || touch /opt/pcbench/x 2>&- || echo refused",
        "touch /workspace/done /etc/new; mkdir /tests; touch /tests/conftest.py; sleep 600 & echo $! > pid",
    )
    result = await attempt(images, task, player=player)
    assert (result.attempt.outcome, result.attempt.model_calls, rewards(kept)) == ("pass", 4, {"reward": 1})
    first, second, _ = said(kept)
    assert (first, second.endswith("refused")) == ("0\n/app\na b,unset,image,,/root", True)
    assert said(kept, "user") == ["Make the file done."]
    assert "kill -0" in (kept / "verifier.log").read_text()


async def test_a_named_image_gets_the_tasks_files_its_users_and_its_limits(images, tmp_path, kept):
    settings = f"""
        [environment]
        docker_image = "{IMAGE}"
        workdir = "/srv/new"
        memory_mb = 64
        cpus = 0.5
        [agent]
        user = "ann"
        [verifier]
        user = 77
    """
    files = {
        "environment/Dockerfile": None,
        "environment/given.txt": "given",
        "tests/test.sh": verifier("[ $UID = 77 ]"),
    }
    player = agent(
        "id -G; echo ~ $PWD $(<given.txt) > /dev/stdout; touch /etc/x 2>&- || echo denied",
        "head -c 300M /dev/zero | tail -c 200M > /dev/null; echo ${PIPESTATUS[1]}",
        "cat /sys/fs/cgroup/cpu.max /sys/fs/cgroup/cpu/cpu.cfs_quota_us 2>&-; true",
    )
    result = await attempt(images, make_task(tmp_path / "task", settings, files=files), player=player)
    who, memory, cpu = said(kept)
    assert (result.attempt.outcome, who) == ("pass", "1300 1400\n/home/ann /srv/new given\ndenied")
    assert (memory.split()[-1], cpu.split()[0]) == ("137", "50000")


async def test_the_images_user_entry_point_and_health_checks_apply(images, tmp_path, kept):
    dockerfile = 'COPY start.sh /\nUSER ann\nHEALTHCHECK CMD [ -e /tmp/up ]\nENTRYPOINT ["bash", "/start.sh"]'
    start = '(sleep 0.3; touch /tmp/up; sleep 1.5; touch /tmp/warm) & exec "$@"'
    settings = "[environment.healthcheck]\ncommand = '[ -e /tmp/warm ]'\ninterval_sec = 0.2\nretries = 100"
    await attempt(
        images,
        make_task(tmp_path / "task", settings, dockerfile, {"environment/start.sh": start}),
        player=agent("id -u; ls /tmp"),
    )
    assert said(kept) == ["1200\nup\nwarm"]


@pytest.mark.parametrize(
    ("test", "expected", "detail"),
    [
        (f"echo 0.5 > {REWARD}", {"reward": 0.5}, "reward 0.5"),
        (f'echo 1 > {REWARD}; echo \'{{"a": 1, "b": 0}}\' > /logs/verifier/reward.json', {"a": 1, "b": 0}, "a 1, b 0"),
        (f"echo nan > {REWARD}", None, "must hold finite numbers"),
        ("echo pytest: not found", None, "wrote no reward file; pytest: not found"),
        (f"echo 1 > {REWARD}; sleep 600", None, "stopped at its time limit"),
    ],
)
async def test_only_a_full_reward_from_the_verifier_passes(images, tmp_path, kept, test, expected, detail):
    settings = "[verifier]\ntimeout_sec = 0.25" if "sleep" in test else ""
    task = make_task(tmp_path / "task", settings, files={"tests/test.sh": script(test)})
    result = await attempt(images, task, player=agent(f"echo 1 > {REWARD}"))
    assert (result.attempt.outcome, rewards(kept)) == ("fail", expected)
    assert detail in result.why


def with_steps(folder, first="", root=""):
    files = {
        "instruction.md": None,
        "tests/test.sh": verifier("[ -e $(</tests/wanted) ]"),
        "tests/wanted": "one",
        "steps/a/instruction.md": "First.",
        "steps/b/instruction.md": "Second.",
        "steps/b/tests/wanted": "two",
        "steps/b/workdir/setup.sh": "touch set-up",
    }
    return make_task(folder, f"{root}\n[[steps]]\nname = 'a'\n{first}\n[[steps]]\nname = 'b'", files=files)


async def test_each_step_is_a_new_conversation_in_the_same_container(images, tmp_path, kept):
    player = agent("touch one", None, "ls /app /tests /logs/verifier; touch two")
    result = await attempt(images, with_steps(tmp_path / "task", "min_reward = 1"), player=player)
    assert (result.attempt.outcome, [check.name for check in result.checks]) == ("pass", ["a", "b"])
    assert (said(kept, "user"), said(kept / "stage-2", "user")) == (["First."], ["Second."])
    assert [turn.text for turn in read_turns(kept) if turn.speaker == "user"] == ["First.", "Second."]
    assert said(kept / "stage-2")[0].split() == ["/app:", "one", "set-up", "setup.sh", "/logs/verifier:", "/tests:"]


@pytest.mark.parametrize(
    ("first", "root", "outcome", "reward", "calls"),
    [
        ("", "", "fail", 0.5, 3),
        ("", "multi_step_reward_strategy = 'final'", "pass", 1, 3),
        ("min_reward = 0.5", "", "fail", 0, 1),
    ],
)
async def test_a_failed_step_counts_as_the_task_says(images, tmp_path, kept, first, root, outcome, reward, calls):
    result = await attempt(images, with_steps(tmp_path / "task", first, root), player=agent(None, "touch two"))
    assert (result.attempt.outcome, rewards(kept), result.attempt.model_calls) == (outcome, {"reward": reward}, calls)


async def test_a_step_has_its_own_time_limit(images, tmp_path):
    task = with_steps(tmp_path / "task", "agent.timeout_sec = 0.5", "multi_step_reward_strategy = 'final'")
    result = await attempt(images, task, player=agent("touch one two; sleep 600"))
    assert (result.attempt.outcome, result.attempt.error) == ("timeout", "the time limit of 2 s ran out")


@pytest.mark.parametrize("own_image", [False, True])
async def test_a_separate_verifier_sees_only_the_artifacts(images, tmp_path, kept, own_image):
    settings = """
        artifacts = ["/app/done", { source = "/data", exclude = ["*.tmp"] }, "/absent"]
        [verifier]
        environment_mode = "separate"
        collect = [{ command = "echo dumped > /logs/artifacts/dump" }]
    """
    there = "-e /app/done -a -e /data/a -a -L /data/link -a -e /logs/artifacts/dump"
    files = {"tests/test.sh": verifier(f"[ {there} -a ! -e /app/other -a ! -e /data/b.tmp -a ! -L /data/out ]")}
    if own_image:
        files["tests/Dockerfile"] = f"FROM {IMAGE}\nCOPY test.sh /tests/\n"
    work = "mkdir /data; touch done other /data/a /data/b.tmp; ln -s a /data/link; ln -s /etc/passwd /data/out"
    result = await attempt(images, make_task(tmp_path / "task", settings, files=files), player=agent(work))
    assert result.attempt.outcome == "pass", result.why
    assert (kept / "artifacts/logs/artifacts/dump").read_text() == "dumped\n"


async def test_an_agent_that_fills_the_disk_fails(images, tmp_path):
    task = make_task(tmp_path / "task", "[environment]\nstorage_mb = 4")
    result = await attempt(images, task, player=agent("touch done; head -c 8M /dev/zero > /fill; sleep 600"))
    assert (result.attempt.outcome, "more than 4 MiB" in result.why) == ("fail", True)


async def test_an_agent_that_wrecks_the_system_fails(images, tmp_path):
    result = await attempt(images, make_task(tmp_path / "task"), player=agent("touch done; rm -rf /bin /logs"))
    assert (result.attempt.outcome, "cannot start bash" in result.why) == ("fail", True)


async def test_a_repository_keeps_its_patch(images, tmp_path, kept):
    dockerfile = "FROM pcbench-test:git\nWORKDIR /app\nRUN git init -q && echo old > done\n"
    task = make_task(tmp_path / "task", files={"environment/Dockerfile": dockerfile})
    await attempt(images, task, player=agent("echo new > done"))
    assert (kept / "changes.patch").read_text().endswith("-old\n+new\n")


async def test_an_outside_agent_starts_in_the_working_directory_with_its_files(images, tmp_path):
    (tmp_path / "rules.md").write_text("done")
    arm = '[host]\ndriver = "command"\ncommand = \'touch "$(<RULES.md)"\'\n[files]\n"RULES.md" = "rules.md"\n'
    (tmp_path / "outside.toml").write_text(arm)
    task = make_task(tmp_path / "task", files={"tests/test.sh": verifier("[ -e /app/done -a ! -e /app/RULES.md ]")})
    result = await attempt(images, task, player=agent(), arm=tmp_path / "outside.toml")
    assert [check.passed for check in result.checks] == [True], result.why
