"""Reading a Harbor task, which needs no container."""

import pytest

from harness.errors import BadInput
from harness.tasks.find import load_task, survey_tasks
from harness.tasks.protocol import TaskContext, Unfit
from tests.harness.tasks.harbor.suite import make_task
from tests.support import pcbench

COMPOSE = "environment/docker-compose.yaml"


@pytest.mark.parametrize(
    ("settings", "files", "reason"),
    [
        ("[environment]\ngpus = 1", {}, "a GPU"),
        ("[environment]\nos = 'Windows'", {}, "windows"),
        ("[environment.tpu]\ntype = 'v4'", {}, "a TPU"),
        ("[[environment.mcp_servers]]\nname = 'x'", {}, "MCP servers"),
        ("[verifier.environment]\ngpus = 2", {}, "a GPU"),
        ("artifacts = [{source = '/a', service = 'db'}]", {}, r"sidecar containers \(db\)"),
        ("", {COMPOSE: "services: {main: {}, db: {image: x}}"}, r"sidecar containers \(db\)"),
        ("", {COMPOSE: "services: {main: {privileged: true}}"}, "sets privileged"),
        ("", {COMPOSE: "services: {main: {network_mode: host}}"}, "sets network_mode"),
        ("", {COMPOSE: "- a list"}, "cannot be read"),
        ("", {"trajectory.json": "{}"}, "trajectory.json"),
        ("", {"tests/test.sh": None}, "no tests/test.sh"),
        ("", {"environment/Dockerfile": None}, "neither a `docker_image` nor"),
        ("", {"instruction.md": "# canary\n"}, "instruction.md is empty"),
        ("[agent]\ntimeout_sec = 'long'", {}, "^task.toml: `agent.timeout_sec`"),
        ("[environment]\nmemory = 'lots'", {}, "write `memory`"),
        ("artifacts = ['/app/../etc']", {}, "without `..`"),
        ("[[steps]]\nname = '../up'", {}, "name"),
        ("[[steps]]\nname = 'one'", {}, "^steps/one/instruction.md"),
    ],
)
def test_what_cannot_be_run_is_named_and_the_rest_remains(tmp_path, settings, files, reason):
    make_task(tmp_path / "good")
    with pytest.raises(Unfit, match=reason):
        load_task(make_task(tmp_path / "bad", settings, files=files))
    tasks, left_out = survey_tasks([str(tmp_path)])
    assert ([task.name for task in tasks], list(left_out)) == (["good"], ["bad"])


async def test_the_list_shows_both_and_names_a_mistyped_key(tmp_path):
    make_task(tmp_path / "good", "[agent]\ntimeout_secs = 5\n[metadata]\ncategory = 'files'")
    make_task(tmp_path / "bad", "[environment]\ngpus = 1")
    ran = await pcbench("task", "list", tmp_path)
    assert ran.out.splitlines()[1].split() == ["good", "H", "1", "files"]
    assert "bad   cannot be run: it needs a GPU" in ran.out
    assert "unknown key `agent.timeout_secs`; did you mean `timeout_sec`?" in ran.err


def test_older_keys_and_files_saved_on_windows_mean_the_same(tmp_path):
    new = "[environment]\nmemory_mb = 1536\nnetwork_mode = 'no-network'\n"
    old = "\ufeff[environment]\r\nmemory = '1.5G'\r\nallow_internet = false\r\n"
    plain = load_task(make_task(tmp_path / "a", new))
    windows = {"instruction.md": "\ufeff# canary\r\n\r\nMake the file done.\r\n"}
    assert load_task(make_task(tmp_path / "b", old, files=windows)).digest == plain.digest
    assert [stage.message for stage in plain.stages] == ["Make the file done."]
    assert load_task(make_task(tmp_path / "c", new, files={"tests/more.py": ""})).digest != plain.digest


def test_the_snapshot_follows_links_and_harborignore(tmp_path):
    files = {"tests/.harborignore": "*.key\nbig/\n", "tests/sub/.harborignore": "!kept.key\n", "shared/lib.sh": "lib"}
    files |= dict.fromkeys(["tests/a.key", "tests/big/x", "tests/sub/kept.key", "tests/sub/b.key"], "")
    folder = make_task(tmp_path / "task", files=files)
    (folder / "tests/lib.sh").symlink_to("../shared/lib.sh")
    load_task(folder).snapshot(tmp_path / "copy")
    tests = tmp_path / "copy/tests"
    found = {str(path.relative_to(tests)) for path in tests.rglob("*") if not path.is_symlink()}
    assert found == {"test.sh", "lib.sh", "sub", "sub/kept.key"}


async def test_bubblewrap_is_told_to_make_way_for_docker(sandbox, tmp_path):
    if sandbox.backend.name == "docker":
        pytest.skip("bubblewrap does not run here")
    with pytest.raises(BadInput, match="needs Docker, but the sandbox is bubblewrap"):
        await load_task(make_task(tmp_path / "task")).prepare(TaskContext(sandbox))
