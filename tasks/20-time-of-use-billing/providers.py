"""Writes readings as each meter data provider sends them."""

import itertools
import random
from collections import defaultdict
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from world import DAY, HALF_HOUR, Cooperative, Meter, Readings, Season

from kit import write


def southgrid_day(
    season: Season, meter: Meter, readings: Readings, first: int, shape: tuple[str, int], age: int
) -> str:
    unit, minutes = shape
    values, qualities = [], []
    for slot in range(first, first + 48):
        energy = 0 if slot in meter.gaps else readings[slot]
        for part in [energy] if minutes == 30 else [energy // 3, energy - energy // 3]:
            values.append(str(part) if unit == "WH" else f"{part / 1000:.3f}")
            qualities.append("N" if slot in meter.gaps else "S" if slot % 500 < 6 else "A")
    day = season.standard(first)
    varies = len(set(qualities)) > 1
    text = f"300,{day:%Y%m%d},{','.join(values)},{'V' if varies else qualities[0]},{day + age * DAY:%Y%m%d}041500\r\n"
    position = 1
    for quality, run in itertools.groupby(qualities if varies else []):
        length = len(list(run))
        text += f"400,{position},{position + length - 1},{quality}\r\n"
        position += length
    return text


def write_southgrid(folder: Path, coop: Cooperative, stage: int, rng: random.Random) -> None:
    season = coop.season
    boundary = season.slot(season.second)
    days = range(0, boundary, 48) if stage == 1 else range(boundary, len(season.slots), 48)
    meters = [meter for meter in coop.meters if meter.provider == "southgrid"]
    files = ["", ""]
    for n, meter in enumerate([*meters, replace(meters[0], id="6100000017")]):
        shape = ("WH" if n % 3 == 1 else "KWH", 15 if n % 4 == 2 else 30)
        noise = dict.fromkeys(season.slots, 77)
        for channel, readings in (("E1", meter.used), ("B1", meter.exported), ("Q1", noise if n % 4 == 1 else {})):
            if not readings:
                continue
            head = f"200,{meter.id},{channel},{'KVARH' if channel == 'Q1' else shape[0]},{shape[1]}\r\n"
            sent = [day for day in days if not meter.gaps.issuperset(range(day, day + 48))]
            # Half of the meters have their good version in the main file, and half in the small one.
            again = rng.sample(sent, 3)
            for side, listed in enumerate([sent, again]):
                files[side] += head
                for day in listed:
                    stale = day in again and side == n % 2
                    files[side] += southgrid_day(
                        season, meter, noise if stale else readings, day, shape, 1 if stale else 2
                    )
    for text in files:
        write(folder / f"SG{stage}{rng.getrandbits(32):08X}.csv", f"100,SOUTHGRID,MERRIVALE\r\n{text}900\r\n")


def write_lastwerk(folder: Path, season: Season, meter: Meter, stage: int) -> None:
    months = defaultdict(list)
    for slot, energy in meter.used.items():
        start = season.local[slot]
        if (start.date() >= season.second) != (stage == 2):
            continue
        quarters = [(start + HALF_HOUR / 2, energy // 3), (season.local[slot + 1], energy - energy // 3)]
        if slot in meter.gaps:
            # An outage begins in the middle of a half hour.
            quarters = [] if slot - 1 in meter.gaps else quarters[:1]
        for end, part in quarters:
            stamp = f"{end:%d.%m.%Y;%H:%M}" if end.hour or end.minute else f"{end - timedelta(days=1):%d.%m.%Y};24:00"
            months[f"{start:%Y-%m}"].append(f"{stamp};{part * 4 // 1000},{part * 4 % 1000:03}\n")
    for month, rows in months.items():
        head = f"Lastwerk load profile\nSerial;{meter.serial}\nUnit;kW\n\nDate;End;Value\n"
        write(folder / f"{month}/{meter.serial}.csv", f"{head}{''.join(rows)}Rows;{len(rows)}\n")


def write_wattle(folder: Path, season: Season, meter: Meter, power: int) -> None:
    lines = ['<?xml version="1.0"?>', '<feed xmlns="http://example.com/espi">', f'<UsagePoint id="{meter.id}">']
    for direction, readings in ((1, meter.used), (19, meter.exported)):
        kind = f"<flowDirection>{direction}</flowDirection><powerOfTenMultiplier>{-power}</powerOfTenMultiplier>"
        lines += ["<MeterReading>", f"<ReadingType>{kind}</ReadingType>"]
        for slot, energy in readings.items():
            period = (
                f"<timePeriod><start>{season.utc(slot).timestamp():.0f}</start><duration>1800</duration></timePeriod>"
            )
            if slot not in meter.gaps:
                lines.append(f"<IntervalReading>{period}<value>{energy * 10**power}</value></IntervalReading>")
            elif slot % 4 == 0:
                lines.append(f"<IntervalReading>{period}<value>65535</value><quality>10</quality></IntervalReading>")
        lines.append("</MeterReading>")
    write(folder / f"usage-{meter.id}.xml", "\n".join([*lines, "</UsagePoint>", "</feed>", ""]))


def write_readings(folder: Path, coop: Cooperative, stage: int) -> None:
    write_southgrid(folder / "southgrid", coop, stage, coop.rng)
    for n, meter in enumerate(coop.meters):
        if meter.provider == "lastwerk":
            write_lastwerk(folder / "lastwerk", coop.season, meter, stage)
        elif meter.provider == "wattle" and stage == 2:
            write_wattle(folder / "wattle", coop.season, meter, power=n % 2 * 3)
