"""What the engine adds to every request. It is paid for on each call, so it stays within 350 tokens."""

from collections.abc import Sequence

from prime_context.wire.records import Message, System, Tool

POLICY = (
    "Unless the user or the project says otherwise: build what was asked for, in the simplest way that works. "
    "Check it with the project's own tests or a direct run. "
    "Add no verification scripts, reports or abstractions that nobody asked for, and stop when it is done."
)

TOOL = Tool(
    name="prime_context",
    description=(
        "Get omitted output, only if needed. read: lines of id. search: exact query, in id or all. "
        "inspect: images of id. recall: query in earlier work. status, update: task notes."
    ),
    parameters={
        "type": "object",
        "properties": {
            "action": {"type": "string", "enum": ["list", "read", "search", "inspect", "recall", "status", "update"]},
            "id": {"type": "string"},
            "query": {"type": "string"},
            "startLine": {"type": "integer"},
            "endLine": {"type": "integer"},
            "offset": {"type": "integer"},
        },
        "required": ["action"],
    },
)


def with_policy(messages: Sequence[Message], policy: str) -> list[Message]:
    """Only the first message is looked at, so that a system message appended later cannot move the policy."""
    if not policy:
        return list(messages)
    if not messages or not isinstance(first := messages[0], System):
        return [System(policy), *messages]
    return [first if policy in first.text else System(f"{first.text}\n\n{policy}"), *messages[1:]]
