"""Any command-line agent as an arm."""

import tempfile
from pathlib import Path

import pytest

from harness.store.turns import read_turns
from tests.arms.hosts.parts import PROXY, little_agent, needing, purposes, script, walls, write_arm
from tests.provider import Say, provider, run
from tests.support import KEY, SOLVE, TWO_STAGES, attempt, live_model, make_task

AWKWARD = 'Don\'t run `touch a`, $(touch b) or "$HOME"; é\\n'


@pytest.fixture
def play(sandbox, tmp_path):
    async def play(player, task="", proxy=None, **host):
        arm = write_arm(tmp_path, host={"command": little_agent(), **host}, **({"proxy": proxy} if proxy else {}))
        return await attempt(sandbox, make_task(tmp_path / "echo", task), player=player, arm=arm)

    return play


async def test_a_stage_resumes_the_last_unless_a_compaction_came_between(sandbox, tmp_path):
    stages = f"[[stages]]\n[[stages]]\nmessage = '''{AWKWARD}'''\ncompact_after = true\n[[stages]]\nmessage = 'Last.'"
    arm = write_arm(tmp_path, host={"command": little_agent(), "resume": little_agent("", "--resume")})
    async with provider([run(f"{SOLVE}; echo printed"), Say("One."), Say("Two."), Say("Three.")]) as model:
        result = await attempt(sandbox, make_task(tmp_path / "echo", stages), live_model(model), arm=arm)
    assert (result.attempt.outcome, result.attempt.input_tokens) == ("pass", 400)
    second, third = ([message["content"] for message in request["messages"]] for request in model.requests[2:])
    assert second[2:] == ["printed\n", "One.", AWKWARD]
    [afresh] = third
    assert second[0] in afresh and AWKWARD in afresh and afresh.endswith("Last.") and "printed" not in afresh
    turns = read_turns(tmp_path / "attempt-mine")
    assert [use.printed for turn in turns for use in turn.uses] == ["printed\n"]
    assert [turn.text for turn in turns if turn.calls] == ["", "One.", "Two.", "Three."]


async def test_the_agent_has_neither_the_key_nor_a_network(sandbox, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    arm = write_arm(tmp_path, host={"command": little_agent()})
    with walls() as (command, nothing_found):
        async with provider([run(command), Say("Done.")]) as model:
            await attempt(sandbox, make_task(tmp_path / "echo"), live_model(model), arm=arm)
    assert model.requests[1]["messages"][-1]["content"].split() == nothing_found
    assert model.headers[0]["authorization"] == f"Bearer {KEY}"


async def test_a_crash_fails_the_attempt_even_if_the_work_is_done(play):
    row = (await play(script(), command=f"{SOLVE}; echo 'out of luck' >&2; exit 3")).attempt
    assert (row.outcome, row.main_passed) == ("fail", 1)
    assert row.error == "the arm crashed: its command ended with status 3: out of luck"


async def test_an_agent_that_hangs_times_out(sandbox, tmp_path):
    arm = write_arm(tmp_path, host={"command": "sleep 600"})
    async with provider([]) as model:
        task = make_task(tmp_path / "echo", "time_limit_seconds = 1\n")
        assert (await attempt(sandbox, task, live_model(model), arm=arm)).attempt.outcome == "timeout"


async def test_a_mount_is_read_only(sandbox, tmp_path):
    # Root's containers cannot enter tmp_path.
    with tempfile.TemporaryDirectory(prefix="my ägent ") as folder:
        Path(folder).chmod(0o777)
        Path(folder, "agent.sh").write_text(f"{SOLVE}; ! touch /opt/mine/trace")
        Path(folder, "agent.sh").chmod(0o644)
        arm = write_arm(tmp_path, host={"command": "bash /opt/mine/agent.sh", "mounts": {"/opt/mine": folder}})
        result = await attempt(sandbox, make_task(tmp_path / "echo"), player=script(), arm=arm)
    assert result.attempt.outcome == "pass", result.why


async def test_what_a_host_cuts_by_itself_is_no_evidence(play):
    result = await play(needing(777), command=little_agent("CUT=500"))
    assert (result.attempt.outcome, purposes(result)) == ("pass", ["solve"] * 3)


async def test_what_its_baseline_shows_and_its_proxy_hides_is_lost_evidence(play):
    row = (await play(needing(12), proxy={"command": f"{PROXY} blank"}, command=little_agent("CUT=500"))).attempt
    assert (row.outcome, row.error) == ("fail", "lost evidence: step 2 needs 'ticket_12', which step 1 printed")


async def test_a_side_call_is_billed_and_takes_no_step_of_the_script(play):
    result = await play(script(SOLVE, None), TWO_STAGES, command=little_agent("ASIDE='Think of a title.'"))
    assert (result.attempt.outcome, purposes(result)) == ("pass", ["solve", "auxiliary", "solve", "solve"])


async def test_a_phrase_names_a_call_s_purpose(sandbox, tmp_path):
    host = {"command": little_agent("ASIDE='Think of a title.'"), "purposes": {"title": "of a title"}}
    arm = write_arm(tmp_path, host=host)
    async with provider([run("echo Think of a title."), Say("Echo"), Say("Done.")]) as model:
        result = await attempt(sandbox, make_task(tmp_path / "echo"), live_model(model), arm=arm)
    assert purposes(result) == ["solve", "title", "solve"]
