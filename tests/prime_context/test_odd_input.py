"""Legal input that is out of the ordinary."""

import json

import pytest

from prime_context.intents import intent_of
from prime_context.wire.records import Assistant, ToolCall, ToolResult
from tests.prime_context.conversation import log


def shell(command):
    return intent_of(ToolCall("call", "bash", json.dumps({"command": command})))


@pytest.mark.parametrize(
    ("line", "diagnostics"),
    [
        ("\x1b[31mFAILED\x1b[0m t.py::test_x", ("FAILED t.py::test_x",)),
        ("\x1b[1m\x1b[31mE       assert 1 == 2\x1b[0m", ("E       assert 1 == 2",)),
        ("\x1b[1m\x1b[38;5;9merror[E0308]\x1b[0m\x1b[1m: mismatched\x1b[0m", ("error[E0308]: mismatched",)),
        ("a.c:1:2: \x1b[01;31m\x1b[Kerror: \x1b[m\x1b[Kno type\r", ("a.c:1:2: error: no type",)),
        ("\x1b[32m0 failed\x1b[0m", ()),
        ("bind failed: 0.0.0.0:80", ("bind failed: 0.0.0.0:80",)),
    ],
)
def test_failures_are_told_from_successes_whatever_their_colour(host, line, diagnostics):
    assert line in host.run(f"{log(500)}{line}\n{log(500)}", "make test")
    assert host.engine.archive.observations[1].diagnostics == diagnostics


def test_coloured_failures_of_numbered_tests_are_distinct(host):
    lines = [f"\x1b[31mFAILED\x1b[0m t.py::\x1b[1mtest_{n}\x1b[0m" for n in range(12)]
    view = host.run(log(50).join(["", *(f"{line}\n" for line in lines), ""]), "pytest")
    assert all(line in view for line in lines)


def test_a_poll_that_goes_back_to_an_earlier_output_is_not_said_to_equal_its_last(host):
    views = [host.run(log(5, word), "git status") for word in ("up", "down", "up", "up")]
    assert views[2] == "[obs_3 L1-5 unchanged from the output of `git status`, 2 back]"
    assert views[3] == "[obs_4 L1-5 unchanged from this call's last output]"


def test_arguments_too_deep_to_parse_are_plain_text(host):
    host.history += [Assistant(calls=(ToolCall("a", "bash", "[" * 100_000),)), ToolResult("a", "bad call")]
    assert host.view()[-1].text == "bad call"


def test_arguments_may_be_an_object(host):
    call = {"id": "a", "type": "function", "function": {"name": "bash", "arguments": {"command": "cat a.py"}}}
    messages = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "a", "content": "x"}]
    assert host.engine.project(messages)[-2:] == messages
    assert host.engine.archive.observations[1].resources == ("a.py",)


def test_repetitive_text_takes_linear_time(host):
    """Each of these would take minutes otherwise."""
    assert "L1 omitted" in host.run("fail" * 200_000)
    assert shell(f'send "{"a/" * 100_000} b" c/d').resources == ("c/d",)


def test_each_file_of_many_patches_is_named_once():
    patches = "".join(f"apply_patch <<'E'\n*** Add File: {name}\n+x\nE\n" for name in "abc")
    assert list(shell(patches).touched("change")) == ["a", "b", "c"]


def test_a_scripts_own_option_is_not_the_interpreters():
    assert shell("bash run_tests.sh -c").steps == shell("bash run_tests.sh").steps


def test_a_host_may_change_its_list_in_place(host):
    host.run(log(5))
    host.history[-1] = ToolResult(host.history[-1].call_id, "other")
    assert host.view()[-1].text == "other"
