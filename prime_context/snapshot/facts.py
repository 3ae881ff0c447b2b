"""What one message adds to the snapshot. A tool's output is only ever quoted, whatever it says."""

from prime_context.intents import intent_of
from prime_context.snapshot import goals
from prime_context.snapshot.state import Snapshot
from prime_context.snapshot.timeline import digest
from prime_context.snapshot.words import clip, constraints, own_words
from prime_context.views.projector import Seen
from prime_context.wire.records import Json

REQUEST_CHARACTERS = 500
GOAL_CHARACTERS = 1000
LINE_CHARACTERS = 160
MOST_DIAGNOSTICS = 3
POLL_BYTES = 2**20


def of_user(text: str, snapshot: Snapshot) -> list[Json]:
    facts: list[Json] = []
    if goals.is_goal(text):
        words = goals.objective(text)
        if (goal := clip(words, GOAL_CHARACTERS)) in ("", snapshot.goal):
            return []
        facts.append({"set": {"goal": goal}})
    elif words := own_words(text):
        facts.append({"said": clip(words, REQUEST_CHARACTERS)})
    return facts + [{"constraint": sentence, "firm": firm} for sentence, firm in dict(constraints(words)).items()]


def of_result(seen: Seen, snapshot: Snapshot) -> list[Json]:
    observation, result, intent = seen.observation, seen.exchange.result, intent_of(seen.exchange.call)
    facts: list[Json] = []
    if observation.revision > snapshot.revision:
        facts.append({"set": {"revision": observation.revision}})
    changed = list(intent.touched("change"))
    if changed and not result.is_error:
        paths = (path for path in dict.fromkeys(changed) if path.isprintable() and len(path) <= LINE_CHARACTERS)
        facts.append({"files": list(paths)})
    if intent.read_only and observation.size <= POLL_BYTES:
        # A failure ends a run of identical results, and never starts one.
        sameness = observation.id if observation.failed else digest(seen.exchange.call.arguments, result.text)
        facts.append({"poll": [observation.call, sameness, observation.id]})
    crashed = observation.failed and observation.diagnostics and intent.does("other")
    if intent.does("validate") or crashed or any(check.call == observation.call for check in snapshot.checks):
        lines = [clip(" ".join(line.split()), LINE_CHARACTERS) for line in observation.diagnostics[:MOST_DIAGNOSTICS]]
        facts.append({"check": [observation.id, observation.call, observation.failed, lines, observation.revision]})
    return facts
