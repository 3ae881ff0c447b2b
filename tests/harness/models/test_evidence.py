"""Hiding things from the scripted model is not free."""

import pytest

from harness.attempt import unrecorded
from harness.models.recorder import Recorder, agreed_steps
from harness.models.scripted import Scripted
from harness.models.summary import extract
from harness.models.walkthrough import Evidence, Step
from harness.tasks.find import load_task
from prime_context.wire.records import Assistant, Request, Tool, ToolCall, ToolResult, User
from tests.support import SOLVE, attempt, make_task

LISTING = "seq -f 'row ticket_%g is open' 1500"
NEED = Evidence(text="ticket_777", step=0, line=777)


def steps(repeatable=True):
    return [
        Step(command=LISTING, repeatable=repeatable),
        Step(command="echo between", repeatable=True),
        Step(command=f"{SOLVE} # ticket_777", evidence=[NEED]),
        Step(text="Done."),
    ]


@pytest.fixture
def play(sandbox, tmp_path):
    async def play(name, settings, repeatable=True):
        (arm := tmp_path / f"{name}.toml").write_text(settings)
        return await attempt(sandbox, make_task(tmp_path / "echo"), player=Scripted(steps(repeatable)), arm=arm)

    return play


def purposes(result):
    return [call.purpose for call in result.calls]


async def test_an_arm_that_blanks_tool_output_fails_by_lost_evidence(play):
    result = await play("blank", "keep_results = 0")
    assert result.attempt.outcome == "fail"
    assert result.attempt.error == "lost evidence: step 3 needs 'ticket_777', which step 1 printed"
    assert purposes(result) == ["solve", "solve", "recovery"]


async def test_an_arm_that_blanks_old_output_pays_to_repeat_the_command(play):
    whole, masked = await play("whole", ""), await play("masked", "keep_results = 1")
    assert (whole.attempt.outcome, masked.attempt.outcome) == ("pass", "pass")
    assert purposes(whole) == ["solve"] * 4
    assert purposes(masked) == ["solve", "solve", "recovery", "solve", "solve"]
    assert masked.attempt.cost_usd > whole.attempt.cost_usd


async def test_a_command_that_changed_the_workspace_is_not_repeated(play):
    result = await play("masked", "keep_results = 1", repeatable=False)
    assert (result.attempt.outcome, purposes(result)) == ("fail", ["solve", "solve"])


@pytest.mark.parametrize(("blanking", "action"), [("", '"read"'), ("keep_results = 0", '"search"')])
async def test_with_a_recovery_tool_the_model_asks_it_and_pays(play, tmp_path, blanking, action):
    result = await play("engine", f'extends = "context"\n{blanking}', repeatable=False)
    assert (result.attempt.outcome, purposes(result)) == ("pass", ["solve", "solve", "recovery", "solve", "solve"])
    assert result.calls[2].cost_usd > 0
    assert action in (tmp_path / "attempt-engine/transcript.jsonl").read_text()


async def test_an_echo_of_the_query_is_no_evidence():
    model, messages = Scripted(steps(repeatable=False)), []
    tools = (Tool("bash", "", {"properties": {"command": {}}}), Tool("prime_context", "", {}))
    with pytest.raises(Exception, match="lost evidence"):
        while True:
            reply = (await model.move(Request("m", tuple(messages), tools))).message
            [call] = reply.calls
            messages += [reply, ToolResult(call.id, f"Nothing matches {call.arguments}" * (call.name != "bash"))]


async def test_recording_derives_evidence_and_drops_what_varies(context, tmp_path):
    ready = await load_task(make_task(tmp_path / "echo")).prepare(context)
    solve = [
        Step(command=LISTING),
        Step(command="echo own_word_1 > note; cat note; echo sometimes_1"),
        Step(command=f"{SOLVE} # ticket_777 own_word_1 never_shown_1 ticket_888"),
        Step(text="Done."),
    ]
    varied = [solve[0].model_copy(update={"command": f"{LISTING} | grep -v 888"}), *solve[1:]]
    recorders = [Recorder(solve), Recorder(varied)]
    for recorder in recorders:
        assert (await unrecorded.play(ready, recorder)).attempt.outcome == "pass"
    recorded = agreed_steps(recorders)
    assert [step.evidence for step in recorded] == [[], [], [NEED], []]
    assert [step.repeatable for step in recorded] == [True, False, False, False]


def test_the_summary_keeps_what_the_user_said_through_two_compactions_and_is_bounded():
    call = Assistant("Looking.", (ToolCall("1", "bash", "{}"),))
    first = extract([User("Rule one."), call, ToolResult("1", "output"), Assistant("Did it."), User("Summarise.")])
    second = extract([User(f"Before:\n<summary>\n{first}\n</summary>"), User("Rule two."), User("Summarise.")])
    assert second == "[User]\nRule one.\n\n[Agent]\nDid it.\n\n[User]\nRule two."
    assert len(extract([User("x" * 10**6), User("Summarise.")])) < 50_000
