"""Reads the providers' files into watt-hours for each whole half hour, keyed by its start in Unix seconds."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import chain
from pathlib import Path
from xml.etree import ElementTree

from billing.records import LOCAL, STANDARD, Records

HALF_HOUR = 1800
CHANNELS = {"E1": "import", "B1": "export", "1": "import", "19": "export"}

type Series = dict[int, Decimal]
type Readings = dict[tuple[str, str], Series]
# Meter, channel, start, seconds and watt-hours.
type Interval = tuple[str, str, int, int, Decimal]


def southgrid(folder: Path) -> Iterator[Interval]:
    versions = []
    for path in folder.glob("*.csv"):
        for kind, *fields in (line.split(",") for line in path.read_text().splitlines()):
            if kind == "200":
                head = fields
            elif kind == "300":
                day, *values, quality, made = fields
                qualities = [quality] * len(values)
                versions.append((made, head, day, values, qualities))
            elif kind == "400":
                for n in range(int(fields[0]) - 1, int(fields[1])):
                    qualities[n] = fields[2]
    latest = {(*head[:2], day): (head, *rest) for _, head, day, *rest in sorted(versions)}
    for (meter, channel, day), (head, values, qualities) in latest.items():
        midnight = int(datetime.fromisoformat(day).replace(tzinfo=STANDARD).timestamp())
        seconds, scale = int(head[3]) * 60, 1000 if head[2] == "KWH" else 1
        for n, value in enumerate(values):
            if channel in CHANNELS and qualities[n] != "N":
                yield meter, CHANNELS[channel], midnight + n * seconds, seconds, Decimal(value) * scale


def lastwerk(folder: Path, meters: dict[str, str]) -> Iterator[Interval]:
    for path in folder.rglob("*.csv"):
        rows = [line.split(";") for line in path.read_text().splitlines()]
        meter = meters.get(next(row[1] for row in rows if row[0] == "Serial"), "")
        seen = set()
        for day, clock, power in (row for row in rows if row[0][:1].isdigit()):
            midnight = datetime(int(day[6:]), int(day[3:5]), int(day[:2]), tzinfo=LOCAL)
            end = midnight + timedelta(hours=int(clock[:2]), minutes=int(clock[3:]))
            start = int(end.replace(fold=(day, clock) in seen).timestamp()) - 900
            seen.add((day, clock))
            yield meter, "import", start, 900, Decimal(power.replace(",", ".")) * 250


def wattle(folder: Path) -> Iterator[Interval]:
    for path in folder.glob("*.xml"):
        for point in ElementTree.parse(path).iterfind("{*}UsagePoint"):
            for block in point.iterfind("{*}MeterReading"):
                channel = CHANNELS[block.findtext(".//{*}flowDirection", "")]
                power = int(block.findtext(".//{*}powerOfTenMultiplier", "0"))
                for reading in block.iterfind("{*}IntervalReading"):
                    found = {node.tag.rpartition("}")[2]: node.text or "" for node in reading.iter()}
                    if found.get("quality") != "10":
                        energy = Decimal(found["value"]).scaleb(power)
                        yield point.attrib["id"], channel, int(found["start"]), int(found["duration"]), energy


def load(folder: Path, records: Records) -> Readings:
    serials = {row["serial"]: meter for meter, row in records.meters.items()}
    intervals = chain(
        southgrid(folder / "southgrid"), lastwerk(folder / "lastwerk", serials), wattle(folder / "wattle")
    )
    parts: dict[tuple[str, str, int], tuple[int, Decimal]] = {}
    for meter, channel, start, seconds, energy in intervals:
        key = meter, channel, start - start % HALF_HOUR
        covered, so_far = parts.get(key, (0, 0))
        parts[key] = covered + seconds, so_far + energy
    readings: Readings = defaultdict(dict)
    for (meter, channel, start), (covered, energy) in parts.items():
        if covered == HALF_HOUR:
            readings[meter, channel][start] = energy
    return readings
