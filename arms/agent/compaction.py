"""When to compact, where to cut, and how to get a summary."""

from collections.abc import Sequence
from itertools import dropwhile

from arms.agent.client import ModelError, Overflow
from arms.agent.session import Purpose, Session
from arms.agent.transcript import OMITTED, Transcript
from prime_context.wire.messages import unbound
from prime_context.wire.records import Assistant, Message, ToolResult, User

RESERVE_TOKENS = 16_384
KEEP_TOKENS = 20_000

INSTRUCTION = """\
The conversation above is about to be replaced by your summary of it. Call no tool; reply with the summary alone.
Write it for someone who must carry on with nothing else. Keep every requirement and constraint that the user stated, \
in their words, and any value that may be needed later. Then say what is done, which files and running processes \
matter, what was learnt about the data, and what remains."""


def estimate(messages: Sequence[Message]) -> int:
    """Tokens, roughly."""
    arguments = (call.arguments for message in messages if isinstance(message, Assistant) for call in message.calls)
    return (sum(len(message.text) for message in messages) + sum(map(len, arguments))) // 4


def tokens(transcript: Transcript) -> int:
    """The size of the next request: what the provider last counted, and an estimate of what came since."""
    counted, messages = transcript.measured
    return counted + estimate(transcript.history[messages:])


def is_due(tokens: int, window: int) -> bool:
    return tokens > window - min(RESERVE_TOKENS, window // 4)


def cut_point(history: Sequence[Message], window: int) -> int:
    """Where the recent messages that stay begin. A call is never parted from its result."""
    cut, room = len(history), min(KEEP_TOKENS, window // 4)
    for index in range(len(history) - 1, 0, -1):
        room -= estimate(history[index : index + 1])
        # The latest exchange stays even if it is large, since the model has not seen its result yet.
        if room < 0 and cut < len(history):
            break
        if not isinstance(history[index], ToolResult):
            cut = index
    return cut


async def compact(session: Session, cut: int) -> None:
    transcript = session.transcript
    summary = await summarise(session, transcript.history[:cut], INSTRUCTION, "compaction")
    transcript.add_compaction(summary, cut, tokens(transcript))


async def summarise(session: Session, history: Sequence[Message], instruction: str, purpose: Purpose) -> str:
    """Asks with the same prompt, tools and history as before, so that the provider's cache serves this request too."""
    request = [*history, User(instruction)]
    try:
        said = (await session.request(request, purpose)).message
    except Overflow:
        # As after resuming what a model with a larger window wrote.
        if len(shorter := _halved(history)) >= len(history):
            raise
        return await summarise(session, shorter, instruction, purpose)
    if said.calls:
        said = (await session.request(request, purpose, allow_calls=False)).message
    if not said.text.strip():
        raise ModelError("the model gave no summary")
    return said.text


def _halved(history: Sequence[Message]) -> list[Message]:
    """The first message, which is the task or the last summary, and the later half."""
    later = dropwhile(lambda message: isinstance(message, ToolResult), history[len(history) // 2 + 1 :])
    return [*(message for message in history[:1] if isinstance(message, User)), OMITTED, *map(unbound, later)]
