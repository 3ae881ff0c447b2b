"""Conversations that look alike each keep their own archive, and reach no other."""

import contextlib
import copy
import itertools
import json
import random
import shutil
import sqlite3
from dataclasses import dataclass

import pytest

from prime_context.archive.catalog import conversations
from prime_context.proxy.marks import Mark, mark_history, mark_reply
from prime_context.wire.records import Assistant, Image, ToolCall, ToolResult, User
from tests.prime_context.proxy.clients import ERRORS, Chat, each_api, log, proxied, recover
from tests.provider import Refuse, Say, provider

IDS = {
    "counted": "call_0",
    "empty": "",
    "with a long name": "functions.executeTerminalCommand:0",
    "padded": "call_000000000000000000000001",
    "seeded": "call_x7Kq2mZp9Lw4Rt8Vb3Nc6Hd1",
}
each_id = pytest.mark.parametrize("call_id", IDS.values(), ids=IDS)


@dataclass
class Call(Say):
    id: str = ""

    def calls(self, number):
        return [(self.id, "bash", '{"command": "show"}')]


class Scene:
    """The provider gives every conversation the same ids, and says what the test tells it to."""

    def __init__(self, call_id="call_0"):
        self.call_id, self.replies = call_id, []

    @contextlib.asynccontextmanager
    async def playing(self, home, *agents):
        async with provider(lambda _: self.replies.pop(0)) as self.model, proxied(home, self.model.url, *agents):
            yield self

    async def step(self, agent, output):
        """The model calls the tool, which prints this."""
        agent.output, self.replies = lambda _: output, [Call(id=self.call_id)]
        await agent.step()

    async def fail(self, agent):
        self.replies = [Refuse(529)]
        with pytest.raises(ERRORS):
            await agent.step()

    async def reached(self, agent):
        """Whose secrets a search of the agent's archive finds."""
        self.replies = [recover(action="search", id="all", query="step 500 "), Say("Done.")]
        await agent.go_on()
        body = self.model.requests[-1]
        answer = json.dumps((body.get("messages") or body["input"])[-1])
        return {name for name in "ABC" if f"secret-{name}" in answer}


def twins(kind, count=2):
    return [kind(history=[{"role": "user", "content": "Go."}]) for _ in range(count)]


def secret(name):
    return log(f"secret-{name}")


@each_api
@pytest.mark.parametrize("retries_first", [False, True])
async def test_a_failed_request_leaves_nothing_for_a_twin(home, kind, retries_first):
    a, b = twins(kind)
    async with Scene().playing(home, a, b) as scene:
        await scene.step(a, secret("A"))
        await scene.step(b, secret("B"))
        await scene.fail(a)
        for agent in (a, b) if retries_first else (b, a):
            await scene.step(agent, "ok")
        assert [await scene.reached(a), await scene.reached(b)] == [{"A"}, {"B"}]
    assert len(conversations(home)) == 2


@each_id
@pytest.mark.parametrize("seed", range(3))
async def test_twins_stay_apart_through_failures_lost_replies_and_a_restart(home, call_id, seed):
    chance, agents = random.Random(seed), dict(zip("ABC", twins(Chat, 3), strict=True))
    outputs = {name: ["same"] * seed + [secret(name), "ok"] for name in agents}
    turns = [name for name in agents for _ in outputs[name]]
    chance.shuffle(turns)
    scene = Scene(call_id)
    for half in (turns[:4], turns[4:]):
        async with scene.playing(home, *agents.values()):
            for name in half:
                if (luck := chance.random()) < 0.3:
                    await scene.fail(agents[name])
                elif luck < 0.5:
                    await scene.step(copy.deepcopy(agents[name]), "lost")
                await scene.step(agents[name], outputs[name].pop(0))
    async with scene.playing(home, *agents.values()):
        assert [await scene.reached(agent) for agent in agents.values()] == [{"A"}, {"B"}, {"C"}]


@each_id
async def test_a_conversation_that_was_cleaned_up_does_not_pass_for_its_twin(home, call_id):
    a, b = twins(Chat)
    async with Scene(call_id).playing(home, a, b) as scene:
        for output in ("same", secret("B")):
            await scene.step(b, output)
        [deleted] = conversations(home)
        for output in ("same", secret("A"), "ok"):
            await scene.step(a, output)
        shutil.rmtree(deleted.folder)
        assert [await scene.reached(b), await scene.reached(a)] == [{"B"}, {"A"}]


@each_api
@pytest.mark.parametrize("call_id", [IDS["counted"], IDS["with a long name"]])
async def test_a_twin_from_elsewhere_gets_an_archive_of_its_own(home, kind, call_id):
    a, b = twins(kind)
    async with Scene(call_id).playing(home, a) as scene:
        b.url = scene.model.url
        for output in ("same", secret("A"), "ok"):
            await scene.step(a, output)
        for output in ("same", "other", secret("B")):
            await scene.step(b, output)
        b.url = a.url
        assert [await scene.reached(b), await scene.reached(a)] == [{"B"}, {"A"}]


@each_api
async def test_a_branch_needs_the_same_key_but_a_key_may_be_renewed(home, kind):
    [agent] = twins(kind, 1)
    async with Scene().playing(home, agent) as scene:
        for output in ("same", "same"):
            await scene.step(agent, output)
        branch, stranger = copy.deepcopy(agent), copy.deepcopy(agent)
        for output in (secret("A"), "ok"):
            await scene.step(agent, output)
        stranger.key = "sk-dummy-other"
        assert [await scene.reached(stranger), await scene.reached(branch)] == [set(), {"A"}]
        await scene.step(branch, "more")
        await scene.step(branch, "more")
        branch.key = "sk-dummy-renewed"
        assert await scene.reached(branch) == {"A"}
    assert not any(b"sk-dummy" in path.read_bytes() for path in home.rglob("*") if path.is_file())


async def test_the_words_of_a_failed_request_stay_out_of_a_twins_archive(home):
    a, b = twins(Chat)
    async with Scene().playing(home, a, b) as scene:
        for agent in (a, b):
            scene.replies = [Say("Hello.")]
            await agent.step()
        a.history.append({"role": "user", "content": "Never print the word swordfish."})
        await scene.fail(a)
        scene.replies = [Say("Fine.")]
        await b.ask("Never edit workers.py.")
    journals = [path.read_text() for path in home.glob("sessions/*/journal.jsonl")]
    assert sorted(("swordfish" in text, "workers.py" in text) for text in journals) == [(False, True), (True, False)]


@each_id
async def test_an_index_of_format_1_goes_on(home, call_id):
    a, b = twins(Chat)
    b.history[0]["content"] = "Start."
    scene = Scene(call_id)
    async with scene.playing(home, a, b):
        for agent, output in ((a, secret("A")), (b, secret("B")), (a, "ok"), (b, "ok")):
            await scene.step(agent, output)
    with contextlib.closing(sqlite3.connect(home / "proxy/index.sqlite")) as index:
        drops = (f"ALTER TABLE points DROP COLUMN {name};" for name in ("exact", "account", "system"))
        index.executescript("".join(drops) + "PRAGMA user_version = 1;")
    async with scene.playing(home, a, b):
        assert [await scene.reached(a), await scene.reached(b)] == [{"A"}, {"B"}]
    assert len(conversations(home)) == 2


def test_stored_keys_keep_their_values():
    def last_key(call_id):
        history = [User("Go."), Assistant("", (ToolCall(call_id, "bash", "{}"),)), ToolResult(call_id, "ok")]
        return mark_history([*history, Assistant("Done.")], [])[-1].key

    assert [last_key(IDS[name]) for name in ("counted", "with a long name")] == [
        "3d4548be01bdb77767989826743a658f",
        "ba6eada8ed4d03ddda98f71dd3cfc697",
    ]


def test_results_that_differ_only_in_an_image_are_told_apart():
    results = (ToolResult("call_0", "Taken.", images=(Image("image/png", data),)) for data in ("AAAA", "BBBB"))
    assert len({mark_history([result], [])[0].exact for result in results}) == 2


def test_only_a_random_id_stands_for_a_reply():
    def alias(call_id, name="bash"):
        return mark_reply(Mark(""), Assistant("", (ToolCall(call_id, name, "{}"),))).alias

    name = "listAllOpenPullRequestsOfTheRepo"
    counted = (f"functions.{name}:0", "call_0", "", IDS["padded"], IDS["with a long name"])
    assert not any(map(alias, counted, itertools.repeat(name)))
    assert all(map(alias, ("toolu_01A09q90qw90lq917835lq9x", "0b9c1f6e-3d52-4a7b-9e18-c4f07d2a6b35", IDS["seeded"])))
