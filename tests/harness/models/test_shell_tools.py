"""The scripted model runs its commands with whichever tool an agent offers."""

import json

import pytest

from harness.models.shell_tools import shell_call
from harness.models.simulated import ScriptFailed
from prime_context.wire.records import Request, Tool

TEXT = {"type": "string"}
READ = Tool("read", "", {"properties": {"path": TEXT}})


def tool(name, required=(), **properties):
    return Tool(name, "", {"properties": properties, "required": list(required)})


@pytest.mark.parametrize(
    ("offered", "arguments"),
    [
        (tool("bash", command=TEXT, timeout={"description": "seconds"}), {"command": "ls", "timeout": 5}),
        (tool("Bash", command=TEXT, timeout={"description": "in milliseconds"}), {"command": "ls", "timeout": 5000}),
        (tool("shell", command={"type": "array"}), {"command": ["bash", "-c", "ls"]}),
        (tool("exec_command", cmd=TEXT), {"cmd": "ls"}),
        (tool("terminal", ["risk"], command=TEXT, risk={"enum": ["LOW", "HIGH"]}), {"command": "ls", "risk": "LOW"}),
        (tool("ipython", code=TEXT), {"code": "%%bash\nls"}),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_a_command_is_spelt_for_the_tool(offered, arguments):
    call = shell_call(Request("m", (), (READ, tool("kill_shell", id=TEXT), offered)), "call_0", "ls", 5)
    assert (call.name, json.loads(call.arguments)) == (offered.name, arguments)


def test_without_a_shell_the_script_says_what_was_offered():
    with pytest.raises(ScriptFailed, match="a request offered read"):
        shell_call(Request("m", (), (READ,)), "call_0", "ls")
