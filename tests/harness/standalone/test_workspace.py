"""`--workspace`: the user's own files, and nothing else of the host."""

import os

import pytest

from tests.agent_cli import DONE, AgentCli, results
from tests.provider import run
from tests.support import finish, until


def snapshot(folder):
    def facts(path):
        found = path.lstat()
        content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
        return content, found.st_mode, found.st_uid, found.st_gid, found.st_mtime_ns, found.st_ino

    return {str(path.relative_to(folder)): facts(path) for path in folder.rglob("*")}


def furnish(workspace, outside):
    outside.write_text("private")
    for name in (".git/HEAD", "conf/policy.toml", "src/caf\xe9 1.txt"):
        (workspace / name).parent.mkdir()
        (workspace / name).write_bytes(b"# kept\r\n")
    (workspace / "src/caf\xe9 1.txt").chmod(0o600)
    (workspace / "link").symlink_to(outside)
    (workspace / ".pi").symlink_to(outside.parent)


@pytest.mark.slow
async def test_the_agent_changes_only_what_it_writes_and_reaches_nothing_outside(backend, tmp_path):
    cli = AgentCli(tmp_path, backend.backend.name)
    furnish(cli.workspace, tmp_path / "outside")
    (cli.workspace / "conf/policy.toml").write_text('default = "allow"\n')
    before = snapshot(cli.workspace)
    refused = ["rm -rf .git", "touch .git/hook", "mv .git old", "mv conf old", "rm conf/policy.toml"]
    refused += ["cat link", "cat .pi/outside", f"ls {cli.sessions}"]
    script = [run(*refused, "cat src/*", "env", "echo 'raise SystemExit(9)' > pyarrow.py"), DONE]
    options = ["--policy", cli.workspace / "conf/policy.toml"]
    talk = await cli.talk(script, "Go.", options=options, PYTHONPATH=str(cli.workspace), TEST_API_KEY="sk-own")
    *failures, read, environment, _ = results(talk.requests[1])
    assert all("[exit status" in text for text in failures)
    assert read == "# kept\r\n" and "sk-own" not in environment
    after = snapshot(cli.workspace)
    assert after.pop("pyarrow.py")[2] == cli.workspace.stat().st_uid
    assert after == before
    assert "Read-only for the agent: .git, conf\n" in talk.err


@pytest.mark.slow
async def test_a_kill_keeps_the_files_and_ends_the_agents_processes(cli, tmp_path):
    furnish(cli.workspace, tmp_path / "outside")
    os.mkfifo(cli.workspace / "pipe")
    before, pipe = snapshot(cli.workspace), os.open(cli.workspace / "pipe", os.O_RDONLY | os.O_NONBLOCK)

    def has_no_writer():
        try:
            return not os.read(pipe, 1)
        except BlockingIOError:
            return False

    async with cli.start([run("exec 5>pipe; echo half > new; sleep 600")], "Go.") as (process, _):
        await until(lambda: (cli.workspace / "new").exists() and (cli.workspace / "new").read_text())
        process.kill()
        await finish(process)
    await until(has_no_writer)
    os.close(pipe)
    after = snapshot(cli.workspace)
    assert after.pop("new")[0] == b"half\n"
    assert after.keys() == before.keys() and all(after[name] == before[name] for name in before if name != "pipe")
