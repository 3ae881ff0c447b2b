"""The user's requests as they stand on one branch, folded from that branch's transcript entries."""

import hashlib
import logging
import re
from collections import Counter, deque
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal

from pydantic import BaseModel

from prime_context.archive.output import encode
from prime_context.errors import BadInput
from prime_context.wire.content import MALFORMED, text_of
from prime_context.wire.records import Assistant, Json
from prime_context.wire.session import read_entry

log = logging.getLogger(__name__)

FORMAT = 1
ENTRY = "prime_commitments"
"""The `customType` of the ledger's entries."""
BLOCK = "pending_requests"
"""The `customType`, and the tag, of the hidden message."""
NONE_LEFT = f"<{BLOCK}>\nNone is left.\n</{BLOCK}>"
MOST_SHOWN = 40
MOST_REMARKS = 200
REMARK_CHARACTERS = 8_000
REQUEST_CHARACTERS = 300

Observed = Literal["open", "active", "waiting", "blocked", "done", "cancelled", "superseded"]
State = Observed | Literal["dropped"]
Author = Literal["observer", "user"]


class Request(BaseModel, frozen=True):
    id: int
    text: str
    state: State
    by: Author
    """Who changed it last."""

    @property
    def pending(self) -> bool:
        return self.state in ("open", "active", "waiting", "blocked")


class Record(BaseModel):
    """The data of one ledger entry."""

    format: int = FORMAT
    requests: list[Request] = []
    """Those that are new or changed."""
    through: str | None = None
    """The last message entry that the observer has read."""
    wake: str | None = None
    """The digest of a coming message that has the user's role and is not the user's."""

    def data(self) -> Json:
        return {"format": self.format, **self.model_dump(exclude_defaults=True)}


@dataclass(frozen=True, slots=True)
class Remark:
    entry: str
    speaker: Literal["user", "assistant"]
    text: str


def digest(text: str) -> str:
    return hashlib.sha256(encode(text)).hexdigest()[:16]


def shorten(text: str, most: int) -> str:
    """Without its middle: a request often follows a long paste."""
    return text if len(text) <= most else f"{text[: most // 2]} [...] {text[-(most // 2) :]}"


def one_line(text: str) -> str:
    return shorten(" ".join(text.split()), REQUEST_CHARACTERS)


class Ledger:
    def __init__(self) -> None:
        self.leaf: str | None = None
        self.requests: dict[int, Request] = {}
        self.remarks: deque[Remark] = deque(maxlen=MOST_REMARKS)
        """The user's messages and the agent's final replies. Tool calls and results are never among them."""
        self._through: str | None = None
        self._wakes: Counter[str] = Counter()
        self._announced = NONE_LEFT
        self._compacted = False

    @property
    def pending(self) -> list[Request]:
        return [request for request in self.requests.values() if request.pending]

    @property
    def unread(self) -> list[Remark]:
        return list(takewhile(lambda remark: remark.entry != self._through, reversed(self.remarks)))[::-1]

    def add(self, entry: Json) -> None:
        """Take in the branch's next entry."""
        try:
            self._add(entry)
        except BadInput:
            raise
        except MALFORMED:
            log.warning("Commitments skipped the damaged entry %r", entry["id"])
        self.leaf = entry["id"]

    def _add(self, entry: Json) -> None:
        kind = entry["type"], entry.get("customType")
        if kind == ("custom", ENTRY):
            if entry["data"]["format"] > FORMAT:
                raise BadInput(f"the commitments ledger has format {entry['data']['format']}; upgrade to open it")
            record = Record.model_validate(entry["data"])
            self.requests |= {request.id: request for request in record.requests}
            self._through = record.through or self._through
            self._wakes.update([record.wake] if record.wake else [])
        elif kind == ("custom_message", BLOCK):
            self._announced, self._compacted = text_of(entry["content"]), False
        elif entry["type"] == "compaction":
            self._compacted = True
        elif entry["type"] == "message" and (message := read_entry(entry)):
            text = shorten(message.text, REMARK_CHARACTERS)
            if isinstance(message, Assistant) and not message.calls:
                self.remarks.append(Remark(entry["id"], "assistant", text))
            elif entry["message"]["role"] == "user":
                if self._wakes[mark := digest(message.text)]:
                    self._wakes[mark] -= 1
                else:
                    self.remarks.append(Remark(entry["id"], "user", text))

    def news(self) -> str | None:
        """The block for a user's turn, unless the model can still see one that says the same."""
        block = self._block()
        return block if block != self._announced or (self._compacted and block != NONE_LEFT) else None

    def _block(self) -> str:
        if not (pending := self.pending):
            return NONE_LEFT
        lines = ["Earlier requests of the user that are not finished. The user's latest message comes first."]
        for request in pending[-MOST_SHOWN:]:
            # Open and active read the same, so that starting on a request costs no new block.
            note = f" ({request.state})" if request.state in ("waiting", "blocked") else ""
            lines.append(f"- {re.sub(rf'<(?=/?{BLOCK})', '&lt;', request.text)}{note}")
        if len(pending) > MOST_SHOWN:
            lines.append(f"({len(pending) - MOST_SHOWN} older ones are left out.)")
        return "\n".join([f"<{BLOCK}>", *lines, f"</{BLOCK}>"])
