"""A command-line agent for the container: `little_agent.py PROMPT [--resume]`. $CUT caps what it shows."""

import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.request import Request, urlopen

SESSION = Path.home() / "session.json"
SHELL = {"name": "run_shell", "parameters": {"type": "object", "properties": {"cmd": {"type": "string"}}}}


def complete(messages, tools):
    body = {"model": os.environ["MODEL"], "messages": messages, "stream": True}
    body |= {"tools": [{"type": "function", "function": tool} for tool in tools]} if tools else {}
    headers = {"authorization": f"Bearer {os.environ['OPENAI_API_KEY']}", "content-type": "application/json"}
    text, call = "", {}
    for line in urlopen(
        Request(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", json.dumps(body).encode(), headers)
    ):
        for choice in json.loads(line[6:])["choices"] if line.startswith(b"data: {") else ():
            text += choice["delta"].get("content") or ""
            for part in choice["delta"].get("tool_calls") or ():
                call = call or {"id": part["id"], "type": "function", "function": {**part["function"], "arguments": ""}}
                call["function"]["arguments"] += part["function"].get("arguments", "")
    return {"role": "assistant", "content": text} | ({"tool_calls": [call]} if call else {})


messages = json.loads(SESSION.read_text()) if "--resume" in sys.argv else []
messages.append({"role": "user", "content": sys.argv[1]})
while True:
    messages.append(reply := complete(messages, [SHELL]))
    if "tool_calls" not in reply:
        break
    [call] = reply["tool_calls"]
    [command] = json.loads(call["function"]["arguments"]).values()
    output = subprocess.run(["bash", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
    messages.append({"role": "tool", "tool_call_id": call["id"], "content": output[: int(os.getenv("CUT", 10**6))]})
    if aside := os.getenv("ASIDE"):
        complete([{"role": "user", "content": aside}], [])
SESSION.write_text(json.dumps(messages))
