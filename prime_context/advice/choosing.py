"""Adds the skills that a request calls for. At an ambiguous start, a scout may choose among the plausible ones."""

import functools
import hashlib
import re
from collections.abc import Iterable, Sequence

from prime_context.advice.calls import NOTHING, Calls, Kind, context_tokens
from prime_context.advice.text import clip, last_request, request_text, skill_block, tokens
from prime_context.archive.output import encode
from prime_context.skills.matching import Matcher
from prime_context.skills.skill import Skill
from prime_context.views.outgoing import OutgoingRequest
from prime_context.wire.records import Assistant

MOST_SKILLS = 2
MOST_CANDIDATES = 8
SCOUT = Kind(
    "scout",
    "A coding agent has been given the task below. Reply with the names of at most two of the listed skills that "
    f"clearly apply to it, or with {NOTHING}. Write nothing else.",
    max_tokens=400,
    reply_bytes=160,
    most_calls=1,
    turns_saved=1.0,
)


def size(skill: Skill) -> int:
    """Tokens, with the blank line before it."""
    return tokens(skill_block(skill)) + 1


class Chooser:
    def __init__(self, skills: Sequence[Skill], budget: int, calls: Calls | None) -> None:
        self.skills = [skill for skill in skills if size(skill) <= budget]
        self._matches = functools.lru_cache(maxsize=1)(Matcher(self.skills).matches)
        self._budget = budget
        self._calls = calls

    def on_turn(self, turn: OutgoingRequest) -> None:
        if not self.skills or not (request := last_request(turn.messages)):
            return
        text = request_text(turn.messages)
        matches = self._matches(text)
        chosen = [match.skill for match in matches if match.confident]
        chosen = chosen or self._scout(turn, text, [match.skill for match in matches[:MOST_CANDIDATES]])
        if blocks := [skill_block(skill) for skill in self._within_budget(chosen)]:
            shown = turn.additions.apply(turn.messages, turn.keys)
            if missing := [block for block in blocks if not any(block in message.text for message in shown)]:
                # If the request was answered long ago, compaction has taken its skills, and they come back at the end.
                turn.append(request[-1] if request[-1] >= turn.unsent else -1, "skill", "\n\n".join(missing))

    def _within_budget(self, skills: Iterable[Skill]) -> list[Skill]:
        kept: list[Skill] = []
        for skill in skills:
            if len(kept) < MOST_SKILLS and sum(map(size, [*kept, skill])) <= self._budget:
                kept.append(skill)
        return kept

    def _scout(self, turn: OutgoingRequest, text: str, candidates: Sequence[Skill]) -> list[Skill]:
        """Without a model no skill is added: a wrong one costs more than none."""
        if not self._calls or len(candidates) < 2:
            return []
        key = hashlib.sha256(encode(text)).hexdigest()[:16]
        if any(isinstance(message, Assistant) for message in turn.messages):
            reply = self._calls.reply(SCOUT.purpose, key)
        else:
            listing = "\n".join(f"{skill.name}: {clip(skill.description, 240)}" for skill in candidates)
            prompt = f"Task:\n{clip(text, 3000)}\n\nSkills:\n{listing}"
            reply = self._calls.consult(SCOUT, key, prompt, context_tokens(turn.messages))
        # Only names that were offered count, and none of the reply is shown.
        named = re.findall("[a-z0-9-]+", reply)
        return [skill for skill in candidates if skill.name in named]
