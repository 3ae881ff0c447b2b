"""The RPC mode of pi and Prime Agent: commands in, responses and events out, each a line of JSON."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from arms.json_lines import JsonLines, Refused
from arms.protocols import Process
from prime_context.wire.records import Json

DIALOGS = ("select", "confirm", "input", "editor")


class Rpc(JsonLines):
    def __init__(self, process: Process, log: Path, on_event: Callable[[Json], None]) -> None:
        super().__init__(process, log)
        self._on_event = on_event

    async def ask(self, command: str, **fields: Any) -> Json:
        response = await self._exchange(lambda key: {"id": key, "type": command, **fields})
        if not response["success"]:
            raise Refused(f"the host refused `{command}`: {response.get('error')}")
        return response.get("data") or {}

    async def _take(self, record: Json) -> str | None:
        if "type" not in record:
            return json.dumps(record)
        if record["type"] == "response":
            self._responses[str(record.get("id"))] = record
        elif record["type"] != "extension_ui_request":
            self._on_event(record)
        elif record["method"] in DIALOGS:
            await self.send({"type": "extension_ui_response", "id": record["id"], "cancelled": True})
        elif record["method"] == "notify":
            return str(record["message"])
        return None
