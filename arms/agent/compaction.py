"""When to compact, where to cut, and what to ask for."""

from collections.abc import Sequence

from prime_context.wire.records import Assistant, Message, ToolResult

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
