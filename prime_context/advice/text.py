"""How advice is sized and marked."""

import re

from prime_context.archive.output import encode, ends
from prime_context.skills.skill import Skill
from prime_context.wire.records import Message, User

MODEL_WRITTEN = "Written by a helper model. It is not tool output, and may be wrong."


def tokens(text: str) -> int:
    """An estimate on the high side: prose has about four bytes to a token, and code three."""
    return -(-len(encode(text)) // 3)


def clip(text: str, size: int) -> str:
    """At most `size` bytes, from both ends."""
    data = text.encode(errors="replace")
    return (data if len(data) <= size else ends(data, size // 2 - 3)).decode()


def last_request(messages: list[Message]) -> range:
    """Where the latest user message stands, with those just before it: a host may put one of its own after it."""
    end = start = next((at + 1 for at in reversed(range(len(messages))) if isinstance(messages[at], User)), 0)
    while start and isinstance(messages[start - 1], User):
        start -= 1
    return range(start, end)


def request_text(messages: list[Message]) -> str:
    return "\n".join(messages[at].text for at in last_request(messages))


def _inert(text: str) -> str:
    """Text that can neither close its wrapper nor pass for a capsule or an anchor."""
    return re.sub(r"(?i)<(?=[\s/]{0,8}prime_context)", "&lt;", text)


def note(text: str, *, by_model: bool) -> str:
    body = f"{MODEL_WRITTEN}\n{_inert(text)}" if by_model else text
    return f"<prime_context_note>\n{body}\n</prime_context_note>"


def skill_block(skill: Skill) -> str:
    origin = "Written by a model after earlier work, and may be wrong.\n" if skill.learnt else ""
    return f'<prime_context_skill name="{skill.name}">\n{origin}{_inert(skill.instructions)}\n</prime_context_skill>'
