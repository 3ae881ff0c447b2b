"""Claude Code, whose settings files overrule the environment."""

import json
import os
import tempfile
from dataclasses import replace
from pathlib import Path

from prime_context.errors import BadInput
from prime_context.proxy.clients.variables import ANTHROPIC, Start, point_variables
from prime_context.proxy.server import Proxy

NAME = ANTHROPIC.names[0]


def _url_in(path: Path) -> str | None:
    try:
        return str(json.loads(data := path.read_bytes())["env"][NAME])
    except (OSError, LookupError, TypeError):
        return None
    except ValueError as error:
        # Going on would send the key for that URL to another.
        if NAME.encode() in data:
            raise BadInput(f"cannot read {NAME} in {path}, which is not JSON: {error}") from error
        return None


async def point_at(proxy: Proxy, start: Start, url: str | None) -> None:
    own = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").resolve() / "settings.json"
    # Whether to trust a project's file is for Claude Code to ask, so a base URL there is not taken up.
    projects = (path for path in Path(".claude").resolve().glob("settings*.json") if path != own)
    chosen = any(word.partition("=")[0] in ("--settings", "--setting-sources") for word in start.arguments)
    in_settings = None if chosen or any(map(_url_in, projects)) else _url_in(own)
    await point_variables(proxy, start, replace(ANTHROPIC, names=(NAME,)), url or in_settings)
    if in_settings:
        path = Path(proxy.closing.enter_context(tempfile.TemporaryDirectory()), "settings.json")
        path.write_text(json.dumps({"env": {NAME: start.environment[NAME]}}))
        start.arguments[1:1] = ["--settings", str(path)]
