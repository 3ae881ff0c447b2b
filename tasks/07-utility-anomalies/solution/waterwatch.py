"""Daily water use and alerts, by the method in the data folder's method.md."""

import csv
import gzip
import itertools
import json
import re
import sys
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple


@dataclass
class Meter:
    """Readings are in litres."""

    supply: str
    step: int
    span: int
    closings: dict[date, int] = field(default_factory=dict)
    fitted: date = date.min
    removed: date = date.max
    opening: int | None = None
    final: int | None = None


class Day(NamedTuple):
    when: date
    litres: int
    basis: str


class Verdict(NamedTuple):
    when: date
    flag: str
    excess: float


def table(path: Path, delimiter: str = ",") -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def serial_key(text: str) -> str:
    return re.sub(r"[ -]", "", text).upper()


def litres(amount: str, unit: str) -> int:
    return int(Decimal(amount.replace(",", "")) * (1000 if unit == "m3" else 1))


def radio_readings(folder: Path) -> Iterator[tuple[str, date, int]]:
    """The serial, the day that the reading closes, and the register in steps."""
    for path in folder.glob("aquanet/*.csv"):
        for row in table(path, ";"):
            if row["Quality"] == "A":
                stamped = datetime.strptime(row["Timestamp"], "%d.%m.%Y %H:%M").date()
                yield row["Serial"], stamped - timedelta(1), int(row["Index"])
    for path in folder.glob("flowlink/*.ndjson.gz"):
        for packet in map(json.loads, gzip.decompress(path.read_bytes()).splitlines()):
            for back, slot in enumerate(packet.get("log", [])):
                if set(slot) != {"F"}:
                    yield packet["meter"], date.fromisoformat(packet["day"]) - timedelta(back), int(slot, 16)


def read_meters(folder: Path) -> list[Meter]:
    meters = {}
    for row in table(folder / "meters.csv"):
        step = litres(*row["resolution"].split())
        meters[serial_key(row["serial"])] = Meter(row["supply"], step, step * 10 ** int(row["digits"]))
    for sheet in (folder / "work-orders.txt").read_text("utf-8").split("\n\n"):
        fields = dict(re.findall(r"^ +(\w+): +(.*)", sheet, re.MULTILINE))
        if "METER EXCHANGE" in sheet and fields["Outcome"].lower().startswith("completed"):
            day = datetime.strptime(fields["Attended"], "%d %b %Y").date()
            serial, _, reading = fields["Removed"].partition("final")
            old = meters[serial_key(serial)]
            old.removed, old.final = day, litres(*reading.split())
            serial, _, reading = fields["Fitted"].partition("opening")
            new = meters[serial_key(serial)]
            new.fitted, new.opening = day, litres(*reading.split())
    for serial, day, steps in radio_readings(folder / "reads"):
        meter = meters.get(serial_key(serial))
        if meter and meter.fitted <= day < meter.removed:
            meter.closings[day] = steps * meter.step
    return list(meters.values())


def running_totals(meters: list[Meter]) -> Iterator[tuple[date, int]]:
    """The litres through a supply so far, at each usable closing reading."""
    total = 0
    for meter in sorted(meters, key=lambda meter: meter.fitted):
        last = meter.opening
        for day, reading in sorted(meter.closings.items()):
            if last is not None:
                advance = (reading - last) % meter.span
                if reading < last and advance * 10 >= meter.span:
                    continue
                total += advance
            last = reading
            yield day, total
        if meter.final is not None and last is not None:
            total += (meter.final - last) % meter.span


def daily_use(meters: list[Meter]) -> Iterator[Day]:
    for (start, before), (end, after) in itertools.pairwise(running_totals(meters)):
        count = (end - start).days
        each, spare = divmod(after - before, count)
        for offset in range(count):
            yield Day(start + timedelta(offset + 1), each + (offset < spare), "estimated" if count > 1 else "measured")


def is_open(calendar: dict[str, Any], day: date) -> bool:
    closed = any(closure["from"] <= str(day) <= closure["to"] for closure in calendar["closures"])
    return f"{day:%a}" in calendar["open"] and not closed


def judge(days: list[Day], calendar: dict[str, Any]) -> Iterator[Verdict]:
    baselines: dict[bool, deque[int]] = defaultdict(lambda: deque(maxlen=12))
    for day in days:
        if day.basis == "estimated":
            continue
        baseline = baselines[is_open(calendar, day.when)]
        flag, usual = "", 0.0
        if len(baseline) >= 6:
            usual = median(baseline)
            deviation = median(abs(value - usual) for value in baseline)
            if day.litres > usual + max(6 * deviation, usual / 2, 300):
                flag = "high"
            elif day.litres == 0 and usual >= 200:
                flag = "zero"
        if not flag:
            baseline.append(day.litres)
        yield Verdict(day.when, flag, day.litres - usual)


def find_alerts(verdicts: list[Verdict]) -> Iterator[dict[str, Any]]:
    for flag, group in itertools.groupby(verdicts, lambda verdict: verdict.flag):
        run = list(group)
        excess = int(sum(verdict.excess for verdict in run))
        if flag == "high" and len(run) >= 3:
            kind = "leak"
        elif flag == "high" and excess >= 2000:
            kind = "spike"
        elif flag == "zero" and len(run) >= 4:
            kind = "stopped"
        else:
            continue
        yield {
            "kind": kind,
            "start": str(run[0].when),
            "end": str(run[-1].when),
            "days": len(run),
            "excess_litres": excess,
            "ongoing": run[-1] == verdicts[-1],
        }


def main(folder: Path, out: Path) -> None:
    meters = read_meters(folder)
    calendars = json.loads((folder / "calendars.json").read_text("utf-8"))
    rows, alerts = [], []
    for supply in table(folder / "supplies.csv"):
        code = supply["supply"]
        days = list(daily_use([meter for meter in meters if meter.supply == code]))
        rows += [(code, *day) for day in days]
        verdicts = list(judge(days, calendars[supply["calendar"]]))
        alerts += [{"supply": code, "site": supply["site"], **alert} for alert in find_alerts(verdicts)]
    alerts.sort(key=lambda alert: (-alert["excess_litres"], alert["supply"], alert["start"]))

    out.mkdir(parents=True, exist_ok=True)
    with (out / "daily.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("supply", "date", "litres", "basis"), *sorted(rows)])
    (out / "alerts.json").write_text(json.dumps(alerts, indent=2) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
