"""The engine's own model calls: what they cost, whether one pays, and the record that makes each happen once."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from prime_context.advice.text import clip, tokens
from prime_context.archive.journal import Archive
from prime_context.views.outgoing import Ask
from prime_context.wire.records import Assistant, Message

# Prices in uncached input tokens. A cheaper auxiliary model only makes a call pay better than estimated.
CACHE_READ, CACHE_WRITE, OUTPUT = 0.1, 1.25, 6.0
TURN_OUTPUT, TURN_RESULT = 200, 500
"""Tokens that an ordinary turn adds: the model's call, and its result."""
LATER_TURNS = 20
"""For how many turns added text is expected to stay in the prompt."""
NOTHING = "NONE"
THINKING_TOKENS = 4000
"""Added to each call's output limit. Some models always think, and their thinking counts against it."""
CUT_SHORT = "the answer was cut off at its output limit"


@dataclass(frozen=True, slots=True)
class Kind:
    purpose: str
    system: str
    max_tokens: int
    """Half of it is expected to be used, reasoning included."""
    reply_bytes: int
    most_calls: int
    """In one conversation."""
    turns_saved: float
    """What a call is assumed to save on average. No live model has measured it."""

    def pays(self, prompt: str, context: int) -> bool:
        turn = CACHE_READ * context + OUTPUT * TURN_OUTPUT + CACHE_WRITE * (TURN_OUTPUT + TURN_RESULT)
        call = tokens(self.system + prompt) + OUTPUT * self.max_tokens / 2
        carrying = (CACHE_WRITE + CACHE_READ * LATER_TURNS) * self.reply_bytes / 3
        return self.turns_saved * turn > call + carrying


def context_tokens(messages: Sequence[Message]) -> int:
    """An estimate on the low side, since a larger context makes a call look better."""
    arguments = (call.arguments for message in messages if isinstance(message, Assistant) for call in message.calls)
    return (sum(len(message.text) for message in messages) + sum(map(len, arguments))) // 4


def answer(ask: Ask, purpose: str, system: str, prompt: str, max_tokens: int, model: str | None) -> str | None:
    """None if the model says that it has nothing. Raises if it says nothing at all, as when it only thought."""
    reply = ask(purpose, system, prompt, max_tokens + THINKING_TOKENS, model).strip()
    if not reply:
        raise ValueError("the model's answer was empty")
    return None if reply.strip("`*. \n").upper() == NOTHING else reply


class Calls:
    """A call is noted before it is made, so that neither a crash nor a full disk can make it happen twice."""

    def __init__(self, archive: Archive, get_ask: Callable[[], Ask | None], model: str | None) -> None:
        self.get_ask = get_ask
        self._archive = archive
        self._model = model

    def made(self, purpose: str) -> list[str]:
        return [call["key"] for call in self._archive.notes["side_call"] if call["purpose"] == purpose]

    def claim(self, purpose: str, key: str, most: int | None = None) -> bool:
        with self._archive.writing():
            made = self.made(purpose)
            if most is not None and (key in made or len(made) >= most):
                return False
            self._archive.note("side_call", {"purpose": purpose, "key": key})
            return True

    def settle(self, purpose: str, key: str, reply: str = "", error: str = "") -> None:
        with self._archive.writing():
            self._archive.note("side_reply", {"purpose": purpose, "key": key, "reply": reply, "error": error})

    def reply(self, purpose: str, key: str) -> str:
        replies = self._archive.notes["side_reply"]
        return next((str(note["reply"]) for note in replies if (note["purpose"], note["key"]) == (purpose, key)), "")

    def consult(self, kind: Kind, key: str, prompt: str, context: int) -> str:
        """The model's answer at the place that `key` names; empty if it has none, or a call would not pay."""
        if (ask := self.get_ask()) and kind.pays(prompt, context) and self.claim(kind.purpose, key, kind.most_calls):
            try:
                reply = answer(ask, kind.purpose, kind.system, prompt, kind.max_tokens, self._model)
            except Exception as error:  # each front raises its own kinds, and none may stop the conversation
                self.settle(kind.purpose, key, error=describe(error))
            else:
                self.settle(kind.purpose, key, clip(reply or "", kind.reply_bytes))
        return self.reply(kind.purpose, key)

    def counts(self) -> Counter[str]:
        return Counter(call["purpose"] for call in self._archive.notes["side_call"])

    def problems(self) -> list[str]:
        failed = (note for note in self._archive.notes["side_reply"] if note["error"])
        return [f"a {note['purpose']} call came to nothing: {note['error']}" for note in failed]


def describe(error: BaseException) -> str:
    return clip(" ".join(str(error).split()) or type(error).__name__, 300)
