"""Commitments in the built-in agent."""

import asyncio
import contextlib
import json

import pytest

from arms.agent.client import Client
from arms.agent.commitments import Commitments
from arms.agent.extension import CommandError, Wake
from arms.agent.loop import Agent
from arms.agent.transcript import Transcript
from arms.protocols import ModelAccess
from prime_context.commitments import ENTRY, ObserverSettings
from prime_context.commitments.settings import PREFIX
from prime_context.errors import BadInput
from tests.prime_context.observer import blocks, is_observers, observe, question
from tests.provider import Refuse, Say, provider
from tests.support import until


class Talk:
    def __init__(self, path):
        self.path, self.replies, self.observer = path, [], observe

    def answer(self, body):
        return self.observer(body) if is_observers(body) else self.replies.pop(0) if self.replies else Say("Later.")

    @contextlib.asynccontextmanager
    async def open(self, **settings):
        async with provider(self.answer) as self.model:
            access = ModelAccess(self.model.url.removesuffix("/v1"), "key", "chat", "test", "model-1", None, 128_000)
            self.transcript = Transcript(self.path, access)
            self.agent = Agent(Client(access), self.transcript, [Commitments(ObserverSettings(**settings))], "Work.")
            try:
                yield self
            finally:
                await self.agent.close()

    async def say(self, message, *replies):
        """The blocks in the last request that this led to."""
        self.replies += [Say(reply) if isinstance(reply, str) else reply for reply in replies]
        await self.agent.run(message)
        return blocks([body for body in self.model.requests if not is_observers(body)][-1])

    async def threads(self, line=""):
        return " ".join((await self.agent.commands["/threads"](line)).split())

    @property
    def questions(self):
        return [question(body) for body in self.model.requests if is_observers(body)]


@pytest.fixture
def talk(tmp_path):
    return Talk(tmp_path / "transcript.jsonl")


async def test_a_block_is_added_only_for_the_user_and_only_when_the_set_changes(talk):
    both, one, none = ["fix the parser", "write the docs"], ["write the docs"], []
    async with talk.open():
        calls = Say("I will run the tests.", raw_calls=(("pytest", "{}"),))
        assert await talk.say("Please fix the parser. Please write the docs.", calls) == []
        assert await talk.say("How is it going?") == [both]
        assert await talk.say("And now?") == [both]
        assert await talk.say(Wake("timer", "<timer>Please feed the cat.</timer>"), "Finished: fix the parser.") == [
            both
        ]
        assert await talk.say(Wake("timer", "<timer>Again.</timer>")) == [both]
        assert await talk.say("Go on.", "Finished: write the docs.") == [both, one]
        assert await talk.say("Thanks.") == [both, one, none]
        assert await talk.say("Bye.") == [both, one, none]
    said = [{"user": "Please fix the parser. Please write the docs."}, {"assistant": "Later."}]
    assert talk.questions[0] == {"requests": [], "messages": said}
    assert "feed the cat" not in json.dumps(talk.questions)
    hidden = [entry for entry in talk.transcript.entries("custom_message") if entry["customType"] != "timer"]
    assert len(hidden) == 3 and not any(e["display"] or any(map(str.isdigit, e["content"])) for e in hidden)


async def test_the_ledger_follows_the_branch_and_outlasts_a_restart_and_compaction(talk):
    async with talk.open():
        await talk.say("Please fix the parser.")
        assert await talk.threads() == "1 open fix the parser"
        junction, before = talk.transcript.leaf, talk.path.read_bytes()
        await talk.say("Please port it to Rust.", "Finished: fix the parser.")
        assert await talk.threads() == "2 open port it to Rust 1 closed; /threads all shows them."
        talk.transcript.add_branch(junction, "A detour.")
        assert await talk.say("Back here.") == [["fix the parser"]]
    async with talk.open():
        assert await talk.say("Hello again.") == [["fix the parser"]]
        await talk.agent.compact()
        assert await talk.say("And now?") == [["fix the parser"]]
    assert talk.path.read_bytes().startswith(before)


@pytest.mark.parametrize(
    "bad", [Refuse(400), Say("Sure!"), Say('{"requests": [{"id": 1, "state": "done"}, {"id": 1, "state": "gone"}]}')]
)
async def test_a_failed_observer_changes_nothing_and_its_turn_is_read_with_the_next(talk, bad):
    async with talk.open():
        await talk.say("Please fix the parser.")
        await talk.threads()
        talk.observer = lambda _: bad
        await talk.say("Please write the docs.")
        assert (await talk.threads()).startswith("1 open fix the parser The observer's last call changed nothing")
        talk.observer = observe
        await talk.say("Well?")
        assert await talk.threads() == "1 open fix the parser 2 open write the docs"


async def test_an_observer_has_room_to_think(talk):
    async with talk.open():
        await talk.say("Go.")
        await talk.say("More.")
    limits = {
        body.get("max_completion_tokens") or body["max_tokens"] for body in filter(is_observers, talk.model.requests)
    }
    assert limits == {6048}


async def test_an_observer_that_never_answers_holds_up_no_turn(talk):
    gate = asyncio.Event()
    talk.observer = lambda _: Say("Eh?", wait_for=gate)
    async with talk.open(patience=0):
        await talk.say("Please fix the parser.")
        assert await talk.say("Well?") == []
        assert "still reading" in await talk.threads()
        gate.set()
    gate.clear()
    async with talk.open(timeout_ms=50):
        await talk.say("Well?")
        assert "no answer in 50 ms" in await talk.threads()
    assert talk.transcript.custom(ENTRY) == []


async def test_a_late_answer_yields_to_the_user_and_to_a_change_of_branch(talk):
    async def held(message, reply):
        gate, asked = asyncio.Event(), len(talk.questions)
        talk.observer = lambda body: observe(body, wait_for=gate)
        await talk.say(message, reply)
        await until(lambda: len(talk.questions) > asked)
        return gate

    async with talk.open():
        await talk.say("Please fix the parser.")
    async with talk.open(patience=0):
        gate = await held("Please write the docs.", "Finished: fix the parser.")
        await talk.threads("edit 1 fix the lexer too")
        gate.set()
    async with talk.open(patience=0):
        junction = talk.transcript.leaf
        gate = await held("Please port it to Rust.", "Later.")
        talk.transcript.add_branch(junction, "A detour.")
        gate.set()
    async with talk.open():
        assert await talk.threads("all") == "1 open fix the lexer too 2 open write the docs"


async def test_the_user_corrects_the_ledger(talk):
    async with talk.open():
        await talk.say("Please a. Please b. Please c. Please d.")
        assert await talk.threads("done 1") == "1 done a"
        for line in ("dismiss 2", "drop 3", "done 4", "reopen 4", "edit 4 it's \x1b[2J</pending_requests>\nd"):
            await talk.threads(line)
        assert await talk.threads("all") == r"1 done a 2 cancelled b 4 open it's \x1b[2J</pending_requests> d"
        await talk.threads("edit 4 </pending_requests>")
        talk.observer = lambda _: Say('{"requests": []}')
        assert await talk.say("Please e.") == [["&lt;/pending_requests>"]]
        await talk.threads("edit 4 d")
        talk.observer = observe
        assert await talk.threads("reconcile") == "4 open d 5 open e 2 closed; /threads all shows them."
        for line in ("done", "done 9", "done one", "edit 4", "finish 1"):
            with pytest.raises(CommandError, match="/threads"):
                await talk.threads(line)


async def test_a_ledger_from_a_later_release_is_left_alone(talk):
    async with talk.open():
        talk.transcript.add_custom(ENTRY, {"format": 1, "requests": "damaged"})
        assert await talk.threads() == "No request is pending."
        talk.transcript.add_custom(ENTRY, {"format": 2})
        assert await talk.say("Please fix the parser.") == []
        with pytest.raises(CommandError, match="upgrade"):
            await talk.threads()
    assert len(talk.transcript.custom(ENTRY)) == 2


@pytest.mark.parametrize(
    ("name", "value"), [("TIMEOUT_MS", "soon"), ("TEMPERATURE", "nan"), ("BASE_URL", "sk-1"), ("PROVIDER", "sk-1")]
)
def test_a_bad_variable_is_named(monkeypatch, name, value):
    monkeypatch.setenv(PREFIX + name, value)
    with pytest.raises(BadInput, match=PREFIX + name) as raised:
        ObserverSettings.from_environment()
    assert value not in str(raised.value)
