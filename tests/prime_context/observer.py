"""A test observer. The user's "Please X." is a request, and the agent's "Finished: X." ends it."""

import json
import re

from prime_context.commitments.observer import SYSTEM
from prime_context.commitments.settings import PREFIX
from tests.provider import Say


def variables(**settings):
    """With a timeout so long that a user waits for the observer on a busy machine too."""
    return {PREFIX + name: value for name, value in {"TIMEOUT_MS": "600000", **settings}.items()}


def is_observers(body):
    return body["messages"][0]["content"] == SYSTEM


def question(body):
    content = body["messages"][-1]["content"]
    return json.loads(content if isinstance(content, str) else content[0]["text"])


def observe(body, **keywords):
    asked = question(body)
    known = {request["text"]: request["id"] for request in asked["requests"]}
    states = {}
    for message in asked["messages"]:
        states |= dict.fromkeys(re.findall(r"Please (.+?)\.", message.get("user", "")), "open")
        states |= dict.fromkeys(re.findall(r"Finished: (.+?)\.", message.get("assistant", "")), "done")
    requests = [{"id": known.get(text), "text": text, "state": state} for text, state in states.items()]
    return Say(f"```json\n{json.dumps({'requests': requests})}\n```", **keywords)


def blocks(request):
    """The items of each block in a request."""
    found = re.findall(r"<pending_requests>(.*?)</pending_requests>", json.dumps(request["messages"]))
    return [re.findall(r"\\n- (.*?)(?=\\n)", block) for block in found]
