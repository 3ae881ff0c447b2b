"""How the scripted and manual models answer a request for a summary: by one rule, the same for every arm."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from prime_context.wire.records import Assistant, Message, System, User

MOST_CHARACTERS = 48_000
MOST_PER_REPLY = 2_000
EARLIER_SUMMARY = re.compile(r"<summary>\n(.*)\n</summary>\s*\Z", re.DOTALL)
# pi and Prime Agent send the history as one text, with these marks in it.
FLATTENED = re.compile(
    r"(?:<conversation>|# Conversation)\n(?P<history>.*)\n(?:</conversation>|\n# Instructions)\n"
    r"(?:\n<previous-summary>\n(?P<earlier>.*)\n</previous-summary>)?",
    re.DOTALL,
)
# Claude Code and Codex say these as the user, and say them again after a summary.
PREAMBLE = re.compile(r"<system-reminder>|<local-command-|<command-name>|<environment_context>|# AGENTS\.md instr")
SPEAKER = re.compile(r"(?:\A|\n\n)\[(User|Assistant|Assistant thinking|Assistant tool calls|Tool result)\]: ")


def _clip(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}\n[...]\n{text[-(most // 2) :]}"


def _history(messages: Sequence[Message]) -> Sequence[Message]:
    """What is to be summarised. The last message asks for that."""
    messages = [message for message in messages if not isinstance(message, System)]
    if not (flat := FLATTENED.match(messages[-1].text)):
        return messages[:-1]
    history: list[Message] = [User(f"<summary>\n{flat['earlier']}\n</summary>")] if flat["earlier"] else []
    parts = SPEAKER.split(flat["history"])
    for speaker, text, following in zip_longest(parts[1::2], parts[2::2], parts[3::2]):
        if speaker == "User":
            history.append(User(text))
        elif speaker == "Assistant" and following != "Assistant tool calls":
            history.append(Assistant(text))
    return history


def extract(messages: Sequence[Message]) -> str:
    """The user's messages word for word and the agent's closing replies, with no tool call or output."""
    parts = []
    for message in _history(messages):
        if isinstance(message, User) and not PREAMBLE.match(message.text):
            earlier = EARLIER_SUMMARY.search(message.text)
            parts.append(earlier[1] if earlier else f"[User]\n{message.text}")
        elif isinstance(message, Assistant) and not message.calls:
            parts.append(f"[Agent]\n{_clip(message.text, MOST_PER_REPLY)}")
    summary = _clip("\n\n".join(parts), MOST_CHARACTERS)
    # Without the tags, Claude Code would ask a second time.
    asked = next(message.text for message in reversed(messages) if not isinstance(message, System))
    return f"<summary>\n{summary}\n</summary>" if "a <summary> block" in asked else summary
