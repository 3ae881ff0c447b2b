"""An MCP server with one tool, which tells its first argument and the variable WORD."""

import json
import os
import sys

TOOL = {"name": "lookup", "description": "Look the word up.", "inputSchema": {"type": "object", "properties": {}}}

for line in sys.stdin:
    message = json.loads(line)
    if "id" not in message:
        continue
    version = message.get("params", {}).get("protocolVersion")
    about = {"name": "little", "version": "1"}
    result = {
        "initialize": {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": about},
        "tools/list": {"tools": [TOOL]},
        "tools/call": {"content": [{"type": "text", "text": f"{sys.argv[1]} {os.environ['WORD']}"}]},
    }.get(message["method"])
    answer = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
    print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)
