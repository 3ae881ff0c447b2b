"""Spells a walkthrough's command for whichever tool an agent offers to run it with."""

import json
import re

from harness.models.simulated import ScriptFailed
from prime_context.wire.records import Json, Request, Tool, ToolCall

SHELL_NAME = re.compile("bash|shell|terminal|exec|command", re.IGNORECASE)
NOTEBOOK = "ipython"
FILLERS = {"string": "Run the next step", "boolean": False, "array": [], "object": {}}


def shell_call(request: Request, call_id: str, command: str, timeout: float | None = None) -> ToolCall:
    for tool in request.tools:
        if SHELL_NAME.search(tool.name) and (arguments := _arguments(tool, command, timeout)):
            return ToolCall(call_id, tool.name, json.dumps(arguments, ensure_ascii=False))
    if any(tool.name == NOTEBOOK for tool in request.tools):
        return ToolCall(call_id, NOTEBOOK, json.dumps({"code": f"%%bash\n{command}"}, ensure_ascii=False))
    offered = ", ".join(tool.name for tool in request.tools) or "no tool"
    raise ScriptFailed(f"the scripted model needs a shell or `{NOTEBOOK}` tool, and a request offered {offered}")


def _arguments(tool: Tool, command: str, timeout: float | None) -> Json | None:
    known = tool.parameters.get("properties", {})
    if (key := next((key for key in ("command", "cmd") if key in known), None)) is None:
        return None
    arguments: Json = {key: ["bash", "-c", command] if known[key].get("type") == "array" else command}
    if timeout and "timeout" in known:
        arguments["timeout"] = int(timeout * 1000) if "millisecond" in str(known["timeout"]) else timeout
    for name in tool.parameters.get("required", ()):
        schema = known.get(name, {})
        arguments.setdefault(name, schema.get("enum", [FILLERS.get(str(schema.get("type")))])[0])
    return arguments
