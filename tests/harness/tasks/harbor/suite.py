"""Small tasks in Harbor's format."""

import json
import textwrap

from harness.models.scripted import Scripted
from harness.models.walkthrough import Step

IMAGE = "pcbench-test:shell"
"""bash and a few tools, with no Python and no tar. The fixture `images` makes it."""
REWARD = "/logs/verifier/reward.txt"


def script(body):
    return f"#!/bin/bash\n{body}\n"


def verifier(condition):
    """It ends with status 1, which must not matter."""
    return script(f"set -x; if {condition}; then echo 1; else echo 0; fi > {REWARD}; exit 1")


def make_task(folder, settings="", dockerfile="", files=None):
    """A task that wants /app/done. A file whose text is None is left out."""
    usual = {
        "task.toml": textwrap.dedent(settings),
        "instruction.md": "<!-- a canary -->\n# CANARY GUID 1\n\nMake the file done.\n",
        "environment/Dockerfile": f"FROM {IMAGE}\nWORKDIR /app\n{dockerfile}\n",
        "tests/test.sh": verifier("[ -e /app/done ]"),
        "solution/solve.sh": script("touch done"),
    }
    for name, text in (usual | (files or {})).items():
        if text is not None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(text.encode())
    return folder


def agent(*commands):
    """None ends a step."""
    return Scripted([Step(command=command, text="Done.") for command in (*commands, None)])


def said(folder, role="toolResult"):
    entries = map(json.loads, (folder / "transcript.jsonl").read_text().splitlines())
    contents = (each["message"]["content"] for each in entries if each.get("message", {}).get("role") == role)
    return [(content if isinstance(content, str) else content[0]["text"]).strip() for content in contents]
