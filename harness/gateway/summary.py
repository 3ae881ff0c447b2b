"""How the scripted and manual models answer a request for a summary: by one rule, the same for every arm."""

import re
from collections.abc import Sequence

from prime_context.wire.records import Assistant, Message, User

MOST_CHARACTERS = 48_000
MOST_PER_REPLY = 2_000
EARLIER_SUMMARY = re.compile(r"<summary>\n(.*)\n</summary>\s*\Z", re.DOTALL)


def _clip(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}\n[...]\n{text[-(most // 2) :]}"


def extract(messages: Sequence[Message]) -> str:
    """The user's messages word for word and the agent's closing replies, with no tool call or output."""
    parts = []
    # The last message asks for the summary.
    for message in messages[:-1]:
        if isinstance(message, User):
            earlier = EARLIER_SUMMARY.search(message.text)
            parts.append(earlier[1] if earlier else f"[User]\n{message.text}")
        elif isinstance(message, Assistant) and not message.calls:
            parts.append(f"[Agent]\n{_clip(message.text, MOST_PER_REPLY)}")
    return _clip("\n\n".join(parts), MOST_CHARACTERS)
