"""Codex, which takes its base URL from its settings and from no variable."""

import asyncio
import contextlib
import json
import os
import subprocess
import tomllib
from collections.abc import Iterator
from pathlib import Path

from prime_context.errors import BadInput
from prime_context.proxy.access import SECRET_HEADER, SOCKETS
from prime_context.proxy.clients.variables import OPENAI, Start
from prime_context.proxy.server import Proxy
from prime_context.proxy.upstream import Upstream
from prime_context.wire.records import Json

CHATGPT = "https://chatgpt.com/backend-api/codex"
HEADER_VARIABLE = "PRIME_CONTEXT_CODEX_SECRET"


def _option(arguments: list[str], short: str, long: str) -> Iterator[tuple[int, str]]:
    """Each value of an option, with the index of the argument that holds it."""
    for at, word in enumerate(arguments):
        if word == "--":
            return
        if word in (short, long):
            yield from enumerate(arguments[at + 1 : at + 2], at + 1)
        elif word.startswith((f"{long}=", short)):
            yield at, word.removeprefix(long if word.startswith(long) else short).removeprefix("=")


def _flat(table: Json, prefix: str = "") -> Json:
    flat: Json = {}
    for key, value in table.items():
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def _settings(arguments: list[str]) -> Json:
    """By dotted key. Codex does not let a project's file choose a provider."""
    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    paths = [Path("/etc/codex/config.toml"), *([] if "--ignore-user-config" in arguments else [home / "config.toml"])]
    paths += [home / f"{name}.config.toml" for _, name in _option(arguments, "-p", "--profile")]
    settings: Json = {}
    for path in filter(Path.is_file, paths):
        try:
            settings |= _flat(tomllib.loads(path.read_text("utf-8-sig")))
        except ValueError as error:
            raise BadInput(f"cannot find Codex's base URL in {path}: {error}") from error
    for _, override in _option(arguments, "-c", "--config"):
        key, _, text = map(str.strip, override.partition("="))
        value = text.strip("\"'")
        with contextlib.suppress(ValueError):
            value = tomllib.loads(f"value = {text}")["value"]
        settings |= _flat({key: value})
    return settings


def openai_url(arguments: list[str]) -> str:
    """A stored sign-in goes only where Codex itself would send it. Codex is asked which kind it has."""
    if not (os.environ.get("CODEX_API_KEY") and {"exec", "e"} & set(arguments)):
        asked = subprocess.run([arguments[0], "login", "status"], stdin=subprocess.DEVNULL, capture_output=True)
        if asked.returncode == 0:
            return OPENAI.default if b"API key" in asked.stdout + asked.stderr else CHATGPT
    return os.environ.get(OPENAI.names[0]) or OPENAI.default


async def point_at(proxy: Proxy, start: Start, url: str | None) -> None:
    arguments, settings = start.arguments, _settings(start.arguments)
    name = settings.get("model_provider", "openai")
    found = settings.get("openai_base_url" if name == "openai" else f"model_providers.{name}.base_url")
    if "--oss" in arguments or not (found or name == "openai"):
        return
    upstream = Upstream.parse(url or str(found or await asyncio.to_thread(openai_url, arguments)))
    address = await proxy.listen(upstream) + upstream.path
    # With a ChatGPT sign-in, requests would come in zstd.
    changes: Json = {"features.enable_request_compression": False}
    if name == "openai" and SOCKETS.exists():
        changes["openai_base_url"] = address
    else:
        if name == "openai":
            # Only Linux tells the proxy whose connection it has, and the built-in provider takes no header.
            changes["model_provider"] = name = "prime_context"
            changes |= _flat({"name": "OpenAI", "requires_openai_auth": True}, f"model_providers.{name}.")
        ours = {"base_url": address, "env_http_headers": {SECRET_HEADER: HEADER_VARIABLE}}
        changes |= _flat(ours, f"model_providers.{name}.")
        start.environment[HEADER_VARIABLE] = proxy.secret
    # The last override wins.
    at = 1 + max((at for at, _ in _option(arguments, "-c", "--config")), default=0)
    arguments[at:at] = [word for key, value in changes.items() for word in ("-c", f"{key}={json.dumps(value)}")]
