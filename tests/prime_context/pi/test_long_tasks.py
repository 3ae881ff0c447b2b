"""The snapshot, forks, skills and auxiliary calls in real pi."""

import json
import re

import pytest

from prime_context.advice.choosing import SCOUT
from prime_context.advice.distill import DISTILL
from prime_context.advice.hint import HINT
from prime_context.cli import install
from prime_context.prompt import POLICY
from tests.prime_context.advised import lesson, many_failures, save_skill
from tests.prime_context.observer import variables
from tests.prime_context.pi.real_pi import LOG, anchors, last, recover, text, whole
from tests.provider import Say, run

pytestmark = pytest.mark.slow

RULE = "Never listen on port 8080."


def configure(pi, **settings):
    pi.write(".prime/agent/prime-context.json", json.dumps({"libraryPath": str(pi.home / "library"), **settings}))
    return pi.home / "library"


async def test_the_anchor_outlasts_compaction_follows_the_branch_and_goes_with_a_fork(pi):
    pi.aside = lambda body: Say(f"Summary {len(pi.asides)}.")
    async with pi.running():
        await pi.say(f"Load the batch. {RULE}", run(LOG.format(900)))
        await pi.say("/wake You must feed the cat.")
        await pi.say("Go on.")
        await pi.rpc("compact")
        summarised = "\n".join(map(whole, pi.asides))
        assert '<prime_context_output id="obs_1"' in summarised and "step 20 " not in summarised

        request = await pi.say("What next?")
        assert RULE in anchors(request) and whole(request).count(RULE) == whole(request).count(POLICY) == 1
        assert "feed" not in anchors(request)
        await pi.slash("/pc pin obs_1")
        await pi.slash("/pc add rotate the logs")
        after = await pi.say("And then?")
        assert after["messages"][: len(request["messages"])] == request["messages"]
        assert "rotate the logs" in last(after) and RULE not in last(after)

        await pi.say("Always use Rust.")
        await pi.slash("/pc focus the port to Rust")
        await pi.say("Port it.")
        await pi.slash("/back Always use Rust.")
        task = await pi.slash("/pc task")
        assert RULE in task and "rotate the logs" in task and "Rust" not in task
        await pi.say("Stay with Python.")
        await pi.rpc("compact")
        request = await pi.say("Once more.")
        assert RULE in anchors(request) and "rotate the logs" in anchors(request) and "Rust" not in whole(request)

        await pi.say("And later?", run("echo the later word is $((40+2))"))
        status = await pi.slash("/pc status")
        assert "compactions 2, changes of branch 1" in status
        assert f"calls {len(pi.model.requests) - len(pi.asides) + 3} (" in status and "branch_summary 1" in status

        await pi.fork("And later?")
        assert RULE in await pi.slash("/pc task")
        fork = await pi.say("Line 450?", recover(action="read", id="obs_1", startLine=450, endLine=450))
        assert fork["messages"][: len(request["messages"])] == request["messages"] and "step 450 " in last(fork)
        recalled = last(await pi.say("The word?", recover(action="recall", id="parent", query="later word")))
        assert "the later word is 42" in recalled
    assert not pi.errors


async def test_every_command_answers_and_calls_no_model(pi):
    install.install(install.HostName.PI, commitments=True)
    async with pi.running(**variables(TEMPERATURE="warm")):
        assert "Mode:" in await pi.slash("/pc status")
        assert "commitments are off: PRIME_COMMITMENT_OBSERVER_TEMPERATURE" in str(pi.events)
        await pi.say("Load it.", run(LOG.format(900)))
        await pi.slash("/pc add rotate the logs")
        item = re.search(r"(\S+) rotate", await pi.slash("/pc task"))[1]
        for line, expected in {
            "list": "obs_1",
            "read obs_1 450:450": "step 450 ",
            "search all step 77 of": "step 77 ",
            f"done {item}": f"Closed {item}",
            "pin obs_1": "obs_1",
            "unpin obs_1": "obs_1",
            "doctor": "No problems.",
            "read obs_9": "obs_9",
            "dance": "There is no command 'dance'",
            "mode off": "off",
        }.items():
            assert expected in await pi.slash(f"/pc {line}")
        assert len(pi.model.requests) == 2

        request = await pi.say("Another.", run(LOG.replace("batch", "queue").format(800)))
        assert "step 450 of the queue" in last(request) and "step 450 of the batch" not in whole(request)
        assert "Deleted" in await pi.slash("/pc cleanup current")
        assert not list(pi.home.glob(".prime/**/obs_*"))
        assert "step 450 of the batch" in whole(await pi.say("Still there?"))
    assert not pi.errors


async def test_a_learnt_skill_is_active_from_the_next_start(pi):
    library = configure(pi, learningModel="small")
    (pi.project / "my notes.txt").write_text("Build before you tag.")
    pi.aside = lambda body: Say(lesson())
    async with pi.running():
        assert "next start" in await pi.slash('/pc learn --topic releases --from "my notes.txt"')
        [asked] = pi.asides
        assert asked["model"] == "small" and "Build before you tag." in last(asked)
        assert (library / "patterns/cut-release.md").is_file()
        assert "make dist" not in whole(await pi.say("Please cut a release."))
        await pi.rpc("new_session")
        assert "make dist" in last(await pi.say("Please cut a release."))
    assert len(pi.asides) == 1 and not pi.errors


async def test_a_side_call_that_is_cut_off_is_a_fault(pi):
    configure(pi)
    pi.aside = lambda body: Say(reasoning="Let me think.", cut_off=True)
    async with pi.running():
        assert "cut off" in await pi.slash("/pc learn --topic releases")


@pytest.mark.parametrize("mode", ["utility-gated", "off"])
async def test_the_auxiliary_calls_go_through_pis_models_unless_they_are_off(pi, mode):
    library = configure(pi, auxiliaryMode=mode, auxiliaryModel="test/small")
    save_skill(library, "schema-migration")
    save_skill(library, "seeding", "Fill a database table with sample rows for local development.")
    (pi.project / "build.log").write_text(many_failures())
    replies = {SCOUT.system: "seeding", DISTILL.system: "Tables are gone.", HINT.system: "Try rounding."}
    pi.aside = lambda body: Say(replies[text(body["messages"][0])])
    async with pi.running():
        await pi.say("Sort out the database table.", Say("word " * 80_000))
        failing = run("echo 'AssertionError: 41 != 42'; exit 1")
        request = await pi.say("Build it.", run("cat build.log; exit 1"), failing, failing, failing)
        status = await pi.slash("/pc status")
    on = mode != "off"
    assert [body["model"] for body in pi.asides] == ["small"] * 3 * on
    assert [added in whole(request) for added in ("Steps of seeding", "Tables are gone", "Try rounding")] == [on] * 3
    assert all(f"{purpose} 1" in status for purpose in ("scout", "distill", "hint")) == on
    assert not pi.errors
