"""A variant's files, variables, arguments and servers in the container."""

import json

import pytest

from tests.arms.hosts.parts import little_agent, script, with_server, write_arm
from tests.provider import Say, provider, run
from tests.support import FILES, SOLVE, attempt, live_model, make_task

pytestmark = pytest.mark.slow
REPOSITORY = """
            if stage == 1:
                import subprocess
                write(out / "AGENTS.md", "old\\n")
                write(out / "docs/guide.md", "guide\\n")
                (out / "CLAUDE.md").symlink_to("AGENTS.md")
                git = "git init -q && git add *.md docs && git -c user.name=a -c user.email=a@b commit -qm start"
                subprocess.run(git, shell=True, cwd=out, check=True)
            return f"""


def last_result(request):
    return request["messages"][-1]["content"]


async def test_the_agent_sees_an_arms_files_and_neither_the_patch_nor_the_judge_does(sandbox, tmp_path):
    fixture = FILES["fixture.py"].replace("\n            return f", REPOSITORY)
    task = make_task(tmp_path / "echo", 'packages = ["git"]\n', fixture_py=fixture)
    (tmp_path / "new.md").write_text("new\n")
    places = ["CLAUDE.md", ".claude/a [b]/-c.md", "~/notes", "solve.sh"]
    files = dict.fromkeys(places, "new.md") | {"docs": False, "absent": False}
    look = "cat CLAUDE.md AGENTS.md .claude/*/* ~/notes; ls; git status --short"
    async with provider([run(look), run(f"{SOLVE}; echo mine | tee absent .claude/own"), Say("Done.")]) as model:
        result = await attempt(sandbox, task, live_model(model), arm=write_arm(tmp_path, files=files))
    listed = "AGENTS.md CLAUDE.md TASK.md inputs solve.sh ?? TASK.md ?? inputs/"
    assert last_result(model.requests[1]).split() == f"new old new new {listed}".split()
    patch = (tmp_path / "attempt-mine/changes.patch").read_text().splitlines()
    assert [line for line in patch if line.startswith("diff")] == [
        f"diff --git a/{name} b/{name}" for name in (".claude/own", "absent")
    ]
    assert (result.attempt.outcome, list((tmp_path / "attempt-mine/deliverables").iterdir())) == ("fail", [])


async def test_a_file_that_cannot_be_placed_is_a_missing_treatment(sandbox, tmp_path):
    arm = write_arm(tmp_path, files={"inputs/word.txt": "mine.toml"})
    result = await attempt(sandbox, make_task(tmp_path / "echo"), player=script(SOLVE), arm=arm)
    assert "was not applied" in result.attempt.error and "inputs/word.txt" in result.attempt.error


async def test_a_command_is_given_its_variables_arguments_and_servers(sandbox, tmp_path):
    command = f'{{ printf "%s|" "$ODD" "$@"; cat "$MCP_CONFIG"; }} > /tmp/given; {little_agent()}'
    arm = write_arm(tmp_path, args=["a b", "$(c)"], env={"ODD": "it's $x"}, host={"command": command}, **with_server())
    async with provider([run("cat /tmp/given"), Say("Done.")]) as model:
        await attempt(sandbox, make_task(tmp_path / "echo"), live_model(model), arm=arm)
    *given, servers = last_result(model.requests[1]).split("|")
    assert (given, list(json.loads(servers)["mcpServers"])) == (["it's $x", "a b", "$(c)"], ["my-docs"])


@pytest.mark.parametrize(("host", "tool"), [("vanilla", "mcp__my-docs__lookup"), ("pi", "mcp__my_docs__lookup")])
async def test_a_server_and_a_variable_reach_the_agent(sandbox, tmp_path, host, tool):
    (tmp_path / "rules.md").write_text("Count to seventeen.\n")
    (tmp_path / "settings.json").write_text('{"shellCommandPrefix": "echo prefixed"}')
    keys = with_server(**{"AGENTS.md": "rules.md", "~/.pi/agent/settings.json": "settings.json"})
    arm = write_arm(tmp_path, extends=host, env={"COLOUR": "teal"}, **keys)
    async with provider([Say(raw_calls=[(tool, "{}")]), run(f"{SOLVE}; echo $COLOUR"), Say("Done.")]) as model:
        result = await attempt(sandbox, make_task(tmp_path / "echo"), live_model(model), arm=arm)
    assert result.attempt.outcome == "pass", result.why
    assert last_result(model.requests[1]) == "it's $found"
    assert last_result(model.requests[2]).split() == (["prefixed", "teal"] if host == "pi" else ["teal"])


async def test_a_server_runs_from_its_own_packages(sandbox, tmp_path):
    server = {"command": "mcp-server-time --local-timezone UTC", "pip": ["mcp-server-time==2026.10.19"]}
    arm = write_arm(tmp_path, mcp={"clock": server})
    ask = Say(raw_calls=[("mcp__clock__get_current_time", '{"timezone": "UTC"}')])
    async with provider([ask, Say("Done.")]) as model:
        await attempt(sandbox, make_task(tmp_path / "echo"), live_model(model), arm=arm)
    assert json.loads(last_result(model.requests[1]))["timezone"] == "UTC"
