"""Reads an attempt's folder for the viewer. A part that is damaged costs only itself."""

import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from arms.protocols import TRANSCRIPT
from harness.errors import BadInput
from harness.store.first_request import FIRST_REQUEST, read_first_request
from harness.store.turns import attempt_folder, own_path, read_turns
from harness.store.work import DELIVERED, PATCH, read_deliverables, read_patch
from prime_context.wire.content import MALFORMED
from prime_context.wire.records import System
from reports.data.evidence import Evidence
from reports.data.schema import AttemptKey, CallRow
from reports.text import DETAIL_LIMIT, plain

Part = TypeVar("Part")

_CONTENT_KEYS = {"messages", "input", "system", "instructions", "tools"}
_SESSION_KEYS = {"metadata", "client_metadata", "prompt_cache_key", "user", "safety_identifier"}
"""These differ between any two attempts, whatever their arms."""


def read_evidence(run: Path, key: AttemptKey, calls: Sequence[CallRow]) -> Evidence:
    folder = attempt_folder(run, key)
    if folder is None:
        return Evidence()
    delivered = (_part(folder, name, read_deliverables) for name in DELIVERED)
    return Evidence(
        turns=_part(folder, TRANSCRIPT, lambda _: read_turns(folder, calls)),
        patch=_part(folder, PATCH, read_patch),
        deliverables=next(filter(None, delivered), None),
        request=_part(folder, FIRST_REQUEST, _request_parts),
    )


def _part(folder: Path, name: str, read: Callable[[Path], Part]) -> Part | str | None:
    try:
        return read(own_path(folder, name)) if os.path.lexists(folder / name) else None
    except (BadInput, OSError, *MALFORMED) as error:
        # The page may be shared, so it does not say where the run is.
        return plain(str(error).replace(f"{folder.parent}{os.sep}", ""), DETAIL_LIMIT)


def _request_parts(path: Path) -> dict[str, str]:
    sent = read_first_request(path.parent)
    if sent is None:
        raise BadInput(f"{path} is damaged")
    settings = sorted(sent.body.keys() - _CONTENT_KEYS - _SESSION_KEYS)
    parts = {
        "System prompt": sent.system_prompt,
        "Messages": "\n\n".join(each.text for each in sent.request.messages if not isinstance(each, System)),
        "Settings": "\n".join(f"{key}: {json.dumps(sent.body[key], ensure_ascii=False)}" for key in settings),
    }
    for tool in sent.request.tools:
        parts[f"Tool {tool.name}"] = f"{tool.description}\n{json.dumps(tool.parameters, indent=2, ensure_ascii=False)}"
    return parts
