"""A request as it goes to the provider, and which headers pass the gateway in each direction."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from aiohttp import web

from arms.protocols import PURPOSE_HEADER
from harness.gateway.endpoints import Upstream
from harness.gateway.tools import declared_tools
from prime_context.wire.apis import ApiName
from prime_context.wire.records import Json

COMPACT = "/responses/compact"
COUNTING: dict[str, ApiName] = {"/messages/count_tokens": "messages", "/responses/input_tokens": "responses"}
"""Paths that count a request's tokens, which providers do for nothing."""
# Each is the start of a name. None of them can choose the account that pays.
REQUEST_HEADERS = (
    *("anthropic-", "x-claude-code-", "x-app", "user-agent"),
    *("openai-beta", "x-openai-", "x-codex-", "originator", "session-id", "session_id", "thread-id"),
)
REPLY_HEADERS = ("content-type", "request-id", "x-request-id", "x-codex-", "x-reasoning-included", "openai-model")
SUBAGENT_HEADERS = ("x-claude-code-agent-id", "x-openai-subagent")


@dataclass(frozen=True)
class Outbound:
    api: ApiName
    url: str
    query: Mapping[str, str]
    headers: Mapping[str, str]
    body: bytes
    model: str
    purpose: str

    @classmethod
    def of(cls, request: web.Request, api: ApiName, body: Json, upstream: Upstream, mark: str) -> "Outbound":
        _prepare(body, api, mark)
        headers = _chosen(request.headers, REQUEST_HEADERS) | {"content-type": "application/json"}
        if key := upstream.key:
            headers |= {"x-api-key": key} if api == "messages" else {"authorization": f"Bearer {key}"}
        url = upstream.url + request.path.removeprefix("/v1")
        return cls(api, url, request.query, headers, json.dumps(body).encode(), body["model"], _purpose(request))


def _purpose(request: web.Request) -> str:
    stated = request.headers.get(PURPOSE_HEADER, "solve")
    if stated != "solve":
        return stated
    if request.path.endswith(COMPACT) or request.headers.get("x-openai-subagent") == "compact":
        return "compaction"
    return "child" if any(name in request.headers for name in SUBAGENT_HEADERS) else "solve"


def _prepare(body: Json, api: ApiName, mark: str) -> None:
    """Change a request's body so that its usage is reported, and is its attempt's own."""
    # Tools come first in a provider's prompt, so with this mark no attempt can read another's cache.
    # Those that the provider defines take no description.
    for _, tool in declared_tools(body):
        if tool.get("type") in (None, "function", "custom"):
            tool["description"] = f"[{mark}] {tool.get('description') or ''}"
            break
    if api == "chat" and body.get("stream"):
        body["stream_options"] = (body.get("stream_options") or {}) | {"include_usage": True}


def reply_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """The gateway has already retried whatever was worth it."""
    return {"content-type": "application/json"} | _chosen(headers, REPLY_HEADERS) | {"x-should-retry": "false"}


def _chosen(headers: Mapping[str, str], starts: tuple[str, ...]) -> dict[str, str]:
    return {name.lower(): value for name, value in headers.items() if name.lower().startswith(starts)}
