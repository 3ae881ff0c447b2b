"""Which tools a request offers, and which tools and skills a reply uses, however an agent spells them."""

import re
from collections.abc import Iterator, Sequence

from harness.store.first_request import SentRequest
from prime_context.wire.content import arguments_object
from prime_context.wire.records import Json, System, ToolCall, User

# Claude Code names the tools that its tool search can load, one on a line.
DEFERRED = re.compile(r"deferred.tools[^\n]*\n+((?:[\w.-]+(?:\n|\Z))+)", re.IGNORECASE)
# Codex lists the MCP servers that its tool search covers.
SEARCHED_SERVER = re.compile(r"^- ([\w-]+)(?::|$)", re.MULTILINE)
# Where it calls tools from code, it names those servers in a message.
DEFERRED_SERVER = re.compile(r"^- (mcp__\w+)(?::|$)", re.MULTILINE)
CODE_TOOL = "exec"
"""Codex may offer this one tool, which runs JavaScript that calls the others."""
DECLARED_IN_CODE = re.compile(r"(?:^### `|declare const tools: \{\s*)(\w+)", re.MULTILINE)
CALLED_IN_CODE = re.compile(r"\btools\.(\w+)\(")
SKILL_FILE = re.compile(r"/([\w.-]+)/SKILL\.md\b")
ADDED_SKILL = re.compile(r'<prime_context_skill name="([^"]+)">')
EDITORS = ("write", "edit", "apply_patch")


def declared_tools(body: Json) -> Iterator[tuple[str, Json]]:
    """The full name and the definition, not a copy, of each tool in a request. Responses may put some in its input."""
    items = body["input"] if isinstance(body.get("input"), list) else []
    for holder in [body, *items]:
        for tool in holder.get("tools") or ():
            if tool.get("type") == "namespace":
                yield from ((_full_name(tool["name"], inner["name"]), inner) for inner in tool["tools"])
            else:
                definition = tool.get("function") or tool.get("custom") or tool
                yield definition.get("name") or tool["type"], definition


def offered_tools(sent: SentRequest) -> set[str]:
    """Also those that the model must first search for, or call from code."""
    names = set()
    for name, tool in declared_tools(sent.body):
        names.add(name)
        description = tool.get("description") or ""
        if name == CODE_TOOL:
            names.update(DECLARED_IN_CODE.findall(description))
        elif name == "tool_search":
            names.update(f"mcp__{server}__*" for server in SEARCHED_SERVER.findall(description))
    for message in sent.request.messages:
        if isinstance(message, System | User):
            names.update(name for lines in DEFERRED.findall(message.text) for name in lines.split())
            namespaces = message.text.partition("Deferred tool namespaces:")[2].partition("</tools>")[0]
            names.update(f"{server}__*" for server in DEFERRED_SERVER.findall(namespaces))
    return names


def used_tools(reply: Json, calls: Sequence[ToolCall]) -> Iterator[str]:
    namespaces = {item.get("call_id"): item.get("namespace") for item in reply.get("output") or ()}
    for call in calls:
        yield _full_name(namespaces.get(call.id), call.name)
        if call.name == CODE_TOOL:
            yield from CALLED_IN_CODE.findall(call.arguments)


def used_skills(calls: Sequence[ToolCall]) -> Iterator[str]:
    """Claude Code has a tool that loads a skill. Other agents read the skill's file."""
    for call in calls:
        if call.name == "Skill":
            yield str(arguments_object(call.arguments).get("skill"))
        elif call.name.lower() not in EDITORS:
            yield from dict.fromkeys(SKILL_FILE.findall(call.arguments))


def added_skills(sent: SentRequest) -> set[str]:
    """Those that the engine has put into a request, which the model need not ask for."""
    texts = (message.text for message in sent.request.messages if isinstance(message, System | User))
    return {name for text in texts for name in ADDED_SKILL.findall(text)}


def _full_name(namespace: str | None, name: str) -> str:
    return name if not namespace or namespace == "functions" else f"{namespace.rstrip('_')}__{name.lstrip('_')}"
