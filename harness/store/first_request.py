"""An attempt's first main request, as its arm sent it to the gateway."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

from prime_context.wire.apis import APIS, ApiName
from prime_context.wire.content import MALFORMED
from prime_context.wire.records import Json, Request, System
from reports.data.folder import replacing

FIRST_REQUEST = "first_request.json"


@dataclass(frozen=True)
class SentRequest:
    api: ApiName
    body: Json
    request: Request
    """The body's model, messages, tools and effort, whichever API it is in."""

    @classmethod
    def read(cls, api: ApiName, body: Json) -> "SentRequest":
        """Raises one of `MALFORMED` for a body that is no request."""
        return cls(api, body, replace(APIS[api].read_request(body), effort=_effort(body)))

    @property
    def system_prompt(self) -> str:
        return "\n\n".join(message.text for message in self.request.messages if isinstance(message, System))


def _effort(body: Json) -> str | None:
    nested = (body.get(key) or {} for key in ("reasoning", "output_config"))
    if effort := body.get("reasoning_effort") or next((each["effort"] for each in nested if each.get("effort")), None):
        return str(effort)
    budget = (body.get("thinking") or {}).get("budget_tokens")
    return f"{budget} thinking tokens" if budget else None


def save_first_request(folder: Path, sent: SentRequest) -> None:
    with replacing(folder / FIRST_REQUEST) as file:
        file.write(json.dumps({"api": sent.api, "body": sent.body}).encode())


def read_first_request(folder: Path) -> SentRequest | None:
    """None if the file is missing, as it is for an attempt that made no call, or damaged."""
    try:
        stored = json.loads((folder / FIRST_REQUEST).read_bytes())
        return SentRequest.read(stored["api"], stored["body"])
    except (OSError, *MALFORMED):
        return None
