"""The ticket, times and output. Times are epoch milliseconds throughout."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

INPUTS = Path("inputs")
RESTORED = Path("restored")
MINUTE = 60_000
EMAIL = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+")


@dataclass(frozen=True)
class Ticket:
    start: int
    end: int
    office: ZoneInfo


def epoch(moment: datetime) -> int:
    return round(moment.timestamp() * 1000)


def iso(at: int) -> str:
    return f"{datetime.fromtimestamp(at // 1000, UTC):%Y-%m-%dT%H:%M:%S}.{at % 1000:03}Z"


def read_ticket() -> Ticket:
    fields = dict(re.findall(r"^([\w ]+): +(.*)$", (INPUTS / "ticket.txt").read_text("utf-8"), re.MULTILINE))
    period = fields["Period under review"].replace(" UTC", "Z").split(" to ")
    start, end = (epoch(datetime.fromisoformat(text)) for text in period)
    return Ticket(start, end, ZoneInfo(fields["Office time zone"]))


def read_table(path: Path, delimiter: str = ",") -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def redact(text: str) -> str:
    return EMAIL.sub("[email]", text)


def write_table(name: str, header: str, rows: Iterable[Iterable[object]], preamble: str = "") -> None:
    Path("output").mkdir(exist_ok=True)
    with Path("output", name).open("w", encoding="utf-8", newline="") as file:
        file.write(f"{preamble}{header}\n")
        csv.writer(file, lineterminator="\n").writerows(rows)
