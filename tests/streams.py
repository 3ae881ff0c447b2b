"""Streams as particular providers are reported to send them."""

import json

from tests.provider import Stream

LIST = json.dumps({"command": "ls"})
USED = {"input_tokens": 100, "output_tokens": 10}
OVERLOADED = Stream([{"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}])
SIGNED = {"index": 0, "type": "reasoning.text", "format": "anthropic-claude-v1"}
FRAGMENTS = [
    {"reasoning_details": [SIGNED | part]} for part in ({"text": "Let me"}, {"text": " see."}, {"signature": "s"})
]
WHOLE_REASONING = [SIGNED | {"text": "Let me see.", "signature": "s"}]


def chunks(*deltas, finish="tool_calls", **ending):
    choices = [{"delta": delta} for delta in ({"role": "assistant"}, *deltas)]
    choices.append({"delta": {}, "finish_reason": finish, **ending})
    chunk = {"id": "c", "object": "chat.completion.chunk", "usage": {"prompt_tokens": 100, "completion_tokens": 10}}
    return Stream([chunk | {"choices": [{"index": 0, **choice}]} for choice in choices])


def piece(arguments, name=None, **labels):
    """A delta with a piece of one tool call. The first piece has the name."""
    opening = {"type": "function"} if name else {}
    function = {"arguments": arguments} | ({"name": name} if name else {})
    return {"tool_calls": [{**labels, **opening, "function": function}]}


def blocks(*content, stop="tool_use", usage=USED, **ending):
    opening = {"id": "m", "type": "message", "role": "assistant", "content": [], "usage": usage}
    events = [{"type": "message_start", "message": opening}]
    for index, block in enumerate(content):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events.append({"type": "content_block_stop", "index": index})
    events.append({"type": "message_delta", "delta": {"stop_reason": stop, **ending}, "usage": usage})
    return Stream([*events, {"type": "message_stop"}])


def tool_use(name="bash", arguments=LIST):
    return {"type": "tool_use", "id": f"toolu_{name}", "name": name, "input": json.loads(arguments)}


def items(*output, status="completed", **ending):
    response = {"id": "r", "status": status, "output": list(output), "usage": USED, **ending}
    events = [{"type": "response.created", "response": {"id": "r", "output": []}}]
    for index, item in enumerate(output):
        events += [
            {"type": f"response.output_item.{s}", "output_index": index, "item": item} for s in ("added", "done")
        ]
    return Stream([*events, {"type": f"response.{status}", "response": response}])


def function_call(name="bash", arguments=LIST):
    return {
        "type": "function_call",
        "id": f"fc_{name}",
        "call_id": f"call_{name}",
        "name": name,
        "arguments": arguments,
    }


def commentary():
    content = [{"type": "output_text", "text": "Looking.", "annotations": []}]
    return {"type": "message", "id": "msg_1", "role": "assistant", "phase": "commentary", "content": content}


def two_calls(first, second):
    """The ways in which servers tell two calls apart. Each call is a name and its arguments."""
    (name, text), (other, more) = first, second

    def spelled(opening, following, other_opening, other_following):
        return chunks(
            *(piece(text[:5], name, **opening), piece(text[5:], **following)),
            *(piece(more[:5], other, **other_opening), piece(more[5:], **other_following)),
        )

    a, b, zero, one = {"id": "a"}, {"id": "b"}, {"index": 0}, {"index": 1}
    return {
        "one index": spelled(a | zero, zero, b | zero, zero),
        "no index": spelled(a, {}, b, {}),
        "null labels": spelled(a | zero, {"index": None, "id": None}, b | one, {"index": None, "id": ""}),
        "repeated ids": spelled(a, a, b, b),
        "an id for each piece": spelled(a | zero, {"id": "x"} | zero, b | one, {"id": "y"} | one),
        "interleaved": chunks(
            *(piece(text[:5], name, **a, **zero), piece(more[:5], other, **b, **one)),
            *(piece(text[5:], **zero), piece(more[5:], **one)),
        ),
    }
