"""What a strict provider refuses. Like tests/provider.py, it reads each API by itself."""

import hashlib
import json


def _plain(value):
    """Less what providers do not count as history: cache markers, labels, and the spelling of a single text."""
    if isinstance(value, list):
        if (
            len(value) == 1
            and isinstance(value[0], dict)
            and value[0].get("type") in ("text", "input_text", "output_text")
        ):
            return value[0]["text"]
        return list(map(_plain, value))
    if not isinstance(value, dict):
        return value
    return {key: _plain(item) for key, item in value.items() if key != "cache_control" and item not in (None, "", [])}


def _history(body):
    items = body.get("messages") or body["input"]
    return [{"role": "user", "content": items}] if isinstance(items, str) else items


def _parts(item):
    return [item, *(item["content"] if isinstance(item.get("content"), list) else ())]


def _is_reply(item):
    return item.get("role") == "assistant" or item.get("type") == "reasoning" or item.get("type", "").endswith("_call")


def _prefixes(body):
    """A digest of all that comes before each item, and last of the whole request."""
    system = body.get("system")
    if isinstance(system, list):
        # Claude Code's attribution block, which Anthropic takes out.
        system = [block for block in system if not block["text"].startswith("x-anthropic-billing-header")]
    tools = [tool for tool in body.get("tools") or () if not tool.get("defer_loading")]
    state, digests = hashlib.sha256(), []
    for item in [[system, body.get("instructions"), tools], *_history(body)]:
        state.update(json.dumps(_plain(item), sort_keys=True).encode())
        digests.append(state.hexdigest())
    return digests


def signature(body):
    """For reasoning that is bound to everything in this request."""
    return f"signed-{_prefixes(body)[-1]}"


def _signatures(item):
    for part in [*_parts(item), *(item.get("reasoning_details") or ())]:
        if part.get("type") != "compaction" and (found := part.get("signature") or part.get("encrypted_content")):
            yield found


def _calls(item):
    ids = [call["id"] for call in item.get("tool_calls") or ()]
    ids += [part["id"] for part in _parts(item) if part.get("type") == "tool_use"]
    return ids + ([item["call_id"]] if item.get("type", "").endswith("_call") else [])


def _answers(item):
    """The call that each part of an item answers, or None for a part that is no result."""
    if item.get("role") == "tool" or item.get("type", "").endswith("_output"):
        return [item.get("tool_call_id") or item["call_id"]]
    return [part.get("tool_use_id") for part in _parts(item)[1:]] or [None]


def fault(body):
    """Why a request is refused, if it is."""
    waiting, replying = [], False
    for item, before in zip(_history(body), _prefixes(body), strict=False):
        if _is_reply(item):
            if waiting and not (replying and "input" in body):
                return f"calls without results: {waiting}"
            if any(found != f"signed-{before}" for found in _signatures(item)):
                return "The reasoning is bound to a different conversation."
            waiting += _calls(item)
        else:
            for answered in _answers(item):
                if answered in waiting:
                    waiting.remove(answered)
                elif answered or waiting:
                    return f"the result {answered} does not follow its call; waiting for {waiting}"
        replying = _is_reply(item)
    return f"calls without results: {waiting}" if waiting else None
