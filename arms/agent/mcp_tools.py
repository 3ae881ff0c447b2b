"""Offers the tools of an arm's MCP servers to the built-in agent."""

import json
import re
from collections.abc import Sequence
from functools import partial
from io import BytesIO

from arms.agent.bash import MOST_CHARACTERS, cut_middle
from arms.agent.extension import AgentTool, Extension, Output, ToolError
from arms.protocols import ArmError
from arms.variant.mcp import Connection
from prime_context.wire.records import Image, Json, Tool

LONGEST_NAME = 64
"""That all providers accept."""


class McpTools(Extension):
    def __init__(self, servers: Sequence[Connection], most_characters: int | None) -> None:
        self._servers = servers
        self._most = most_characters or MOST_CHARACTERS

    def tools(self) -> Sequence[AgentTool]:
        return [self._offer(server, tool) for server in self._servers for tool in server.tools]

    def _offer(self, server: Connection, tool: Json) -> AgentTool:
        name = re.sub(r"[^A-Za-z0-9_-]", "_", f"mcp__{server.name}__{tool['name']}")[:LONGEST_NAME]
        definition = Tool(name, tool.get("description") or "", tool.get("inputSchema") or {"type": "object"})
        return AgentTool(definition, partial(self._call, server, tool["name"]))

    async def _call(self, server: Connection, name: str, arguments: Json) -> Output:
        try:
            result = await server.rpc.ask("tools/call", name=name, arguments=arguments)
        except ArmError as error:
            raise ToolError(f"The MCP server {server.name} failed: {error}") from error
        parts = result.get("content") or ()
        images = tuple(Image(part["mimeType"], part["data"]) for part in parts if part["type"] == "image")
        texts = [part.get("text", json.dumps(part)) for part in parts if part["type"] != "image"]
        text, _ = cut_middle(BytesIO("\n".join(texts).encode(errors="replace")), self._most)
        return Output(text or "(no output)", bool(result.get("isError")), images=images)
