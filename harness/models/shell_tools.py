"""Spells a walkthrough's command for whichever tool an agent offers to run it with."""

import json
import re

from harness.models.simulated import ScriptFailed
from prime_context.wire.records import Json, Request, Tool, ToolCall, ToolResult

SHELL_NAME = re.compile("bash|shell|terminal|exec|command", re.IGNORECASE)
NOTEBOOK = "ipython"
POLL, STILL_RUNNING = "write_stdin", re.compile(r"^Process running with session ID (\d+)$", re.MULTILINE)
LONGEST_WAIT_MS = 300_000
FILLERS = {"string": "Run the next step", "boolean": False, "array": [], "object": {}}


def shell_call(request: Request, call_id: str, command: str, timeout: float | None = None) -> ToolCall:
    for tool in request.tools:
        if SHELL_NAME.search(tool.name) and (arguments := _arguments(tool, command, timeout)):
            return ToolCall(call_id, tool.name, json.dumps(arguments, ensure_ascii=False))
    if any(tool.name == NOTEBOOK for tool in request.tools):
        return ToolCall(call_id, NOTEBOOK, json.dumps({"code": f"%%bash\n{command}"}, ensure_ascii=False))
    offered = ", ".join(tool.name for tool in request.tools) or "no tool"
    raise ScriptFailed(f"the scripted model needs a shell or `{NOTEBOOK}` tool, and a request offered {offered}")


def waiting_call(request: Request) -> ToolCall | None:
    """A call that waits for the last command, if the agent came back before it had ended, as Codex does."""
    last = next((message for message in reversed(request.messages) if isinstance(message, ToolResult)), None)
    running = last and STILL_RUNNING.search(last.text.partition("\nOutput:")[0])
    if not (last and running and any(tool.name == POLL for tool in request.tools)):
        return None
    arguments = {"session_id": int(running[1]), "yield_time_ms": LONGEST_WAIT_MS}
    return ToolCall(f"wait_{len(request.messages)}", POLL, json.dumps(arguments))


def _arguments(tool: Tool, command: str, timeout: float | None) -> Json | None:
    known = tool.parameters.get("properties", {})
    if (key := next((key for key in ("command", "cmd") if key in known), None)) is None:
        return None
    arguments: Json = {key: ["bash", "-c", command] if known[key].get("type") == "array" else command}
    if timeout and "timeout" in known:
        arguments["timeout"] = int(timeout * 1000) if "millisecond" in str(known["timeout"]) else timeout
    if "yield_time_ms" in known:
        arguments["yield_time_ms"] = LONGEST_WAIT_MS
    for name in tool.parameters.get("required", ()):
        schema = known.get(name, {})
        arguments.setdefault(name, schema.get("enum", [FILLERS.get(str(schema.get("type")))])[0])
    return arguments
