import copy
from dataclasses import replace

import pytest

from prime_context.wire import responses
from prime_context.wire.apis import APIS, with_view
from prime_context.wire.records import Assistant, Image, Request, System, ToolCall, ToolResult, User

RED, BLUE = Image("image/png", "cmVk"), Image("image/jpeg", "Ymx1ZQ==")
ASKED = (User("Look."), Assistant("", (ToolCall("c", "look", "{}"),)))


@pytest.mark.parametrize("api", APIS.values(), ids=APIS)
def test_a_view_is_written_back_and_the_body_is_not_changed(api):
    body = api.write_request(Request("m", (*ASKED, ToolResult("c", "long")))) | {"unknown": [1]}
    original = copy.deepcopy(body)
    view = (System("Policy."), User("Look.\n\nAnchor."), ASKED[1], ToolResult("c", "short"))
    written = with_view(api, body, api.locate(body), view)
    assert (api.read_request(written).messages, written["unknown"]) == (view, [1])
    assert body == original


@pytest.mark.parametrize("name", ["responses", "messages"])
def test_images_are_read_written_and_taken_out(name):
    api, result = APIS[name], ToolResult("c", "two", images=(RED, BLUE))
    body = api.write_request(Request("m", (*ASKED, result)))
    assert api.read_request(body).messages[-1] == result
    shown = replace(result, text="one", images=(BLUE,))
    assert api.read_request(with_view(api, body, api.locate(body), [*ASKED, shown])).messages[-1] == shown


def test_in_chat_images_follow_the_results_in_a_user_message():
    *_, result, shown = APIS["chat"].write_request(Request("m", (*ASKED, ToolResult("c", "x", images=(RED,)))))[
        "messages"
    ]
    assert result == {"role": "tool", "tool_call_id": "c", "content": "x"}
    assert (shown["role"], shown["content"][1]["image_url"]["url"]) == ("user", "data:image/png;base64,cmVk")


RUN = {"stdout": "long", "stderr": "", "outcome": {"type": "exit", "exit_code": 1}}


@pytest.mark.parametrize(
    ("call", "result", "written"),
    [
        ({"type": "custom_tool_call", "name": "exec", "input": "ls"}, {"output": "long"}, "short"),
        ({"type": "local_shell_call", "action": {"command": ["ls"]}}, {"output": "long"}, "short"),
        ({"type": "apply_patch_call", "operation": {"path": "a"}}, {"output": "long", "status": "failed"}, "short"),
        ({"type": "shell_call", "action": {"commands": ["ls"]}}, {"output": [RUN]}, [RUN | {"stdout": "short"}]),
    ],
)
def test_every_kind_of_result_in_responses(call, result, written):
    result = result | {"type": f"{call['type']}_output", "call_id": "c"}
    body = {"input": [call | {"call_id": "c"}, result]}
    said, answered = (place.record for place in responses.locate(body))
    assert (said.calls[0].id, answered.call_id, answered.text) == ("c", "c", "long")
    view = with_view(responses, body, responses.locate(body), [said, replace(answered, text="short")])
    assert view["input"][1] == result | {"output": written}
