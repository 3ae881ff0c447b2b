"""Renders the world as the water company's files. The truth is its true daily use, and the alerts that follow."""

import gzip
import json
import random
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from world import WEEKDAYS, Day, Meter, Supply, World, build

from kit import csv_text, write, write_csv, write_json

DAILY = ["supply", "date", "litres", "basis"]
RESOLUTIONS = {1: ["1 L", "0.001 m3"], 10: ["10 L", "0.01 m3"], 100: ["100 L", "0.1 m3"]}


class Truth(NamedTuple):
    daily: list[dict[str, str]]
    """Each row also has the day's `event`."""
    alerts: list[dict[str, Any]]


def twice_median(values: list[int]) -> int:
    ordered = sorted(values)
    return ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]


def alerts_of(world: World, supply: Supply) -> list[dict[str, Any]]:
    """In integers: `middle` is twice the median, and `spread` four times the median deviation."""
    measured = [day for day in supply.days if day.event != "gap"]
    clean: list[Day] = []
    runs: list[list[tuple[Day, int]]] = [[]]
    for day in measured:
        baseline = [earlier.litres for earlier in clean if earlier.is_open == day.is_open][-12:]
        middle = twice_median(baseline or [0])
        spread = twice_median([abs(2 * litres - middle) for litres in baseline] or [0])
        high = 4 * day.litres - 2 * middle > max(6 * spread, middle, 1200)
        if len(baseline) >= 6 and (high or (day.litres == 0 and middle >= 400)):
            if runs[-1] and high != bool(runs[-1][-1][0].litres):
                runs.append([])
            runs[-1].append((day, middle))
        else:
            clean.append(day)
            runs.append([])
    alerts = []
    for run in filter(None, runs):
        excess = int(sum(2 * day.litres - middle for day, middle in run) / 2)
        kind = "stopped" if excess < 0 else "leak" if len(run) > 2 else "spike"
        if {"stopped": len(run) > 3, "leak": True, "spike": excess >= 2000}[kind]:
            start, end = (str(world.date(day.number)) for day, _ in (run[0], run[-1]))
            alerts.append(
                {"supply": supply.code, "site": supply.site, "kind": kind, "start": start, "end": end}
                | {"days": len(run), "excess_litres": excess, "ongoing": run[-1][0] is measured[-1]}
            )
    return alerts


def truth_of(world: World, supplies: list[Supply]) -> Truth:
    daily = [
        {
            "supply": supply.code,
            "date": str(world.date(day.number)),
            "litres": str(day.litres),
            "basis": "estimated" if day.event == "gap" else "measured",
            "event": day.event,
        }
        for supply in sorted(supplies, key=lambda supply: supply.code)
        for day in supply.days
    ]
    alerts = [alert for supply in supplies for alert in alerts_of(world, supply)]
    return Truth(daily, sorted(alerts, key=lambda alert: (-alert["excess_litres"], alert["supply"], alert["start"])))


def heard(world: World) -> list[tuple[Meter, dict[int, int]]]:
    """What each radio reports, including from the bench, the depot and a neighbour's garden."""
    neighbour = Meter("H19M990001", 6, 1, "aquanet", 0)
    radios = [(neighbour, {day: 5000 + 310 * day for day in range(world.length)})]
    for supply in world.supplies:
        for meter, successor in zip(supply.meters, [*supply.meters[1:], None], strict=True):
            bench = {meter.fitted - back: max(0, meter.opening - back) for back in (1, 2, 3) if meter.fitted}
            depot = {successor.fitted + later: meter.final for later in range(4)} if successor else {}
            radios.append((meter, bench | meter.closings | depot))
    return radios


def reads(folder: Path, rng: random.Random, world: World) -> None:
    rows: dict[str, list[list[str]]] = defaultdict(list)
    packets: dict[str, list[dict[str, object]]] = defaultdict(list)

    def month(day: int) -> str:
        return f"{world.date(day):%Y-%m}"

    for meter, readings in heard(world):
        for day in range(min(readings), max(readings) + 1):
            if meter.network == "aquanet":
                night = [f"{meter.serial[:3]}-{meter.serial[3:]}", f"{world.date(day + 1):%d.%m.%Y} 00:00"]
                luck = rng.random()
                if (day not in readings and luck < 0.6) or luck < 0.01:
                    guess = readings.get(day - 1, meter.opening) + 7
                    rows[month(day)].append(night + rng.choice([[str(guess), "E"], ["0", "F"]]))
                if day in readings:
                    for delivered in [day + 9] if luck < 0.01 else [day, day + 20] if luck > 0.99 else [day]:
                        rows[month(delivered)].append([*night, f"{readings[day]:0{meter.digits}}", "A"])
                continue
            packet: dict[str, object] = {"meter": meter.serial.lower(), "day": str(world.date(day))}
            # A packet is lost only if the next one carries its reading.
            if day in readings and not (day % 2 and day + 1 in readings and rng.random() < 0.2):
                log = [f"{readings.get(day - back, 0xFFFFFF):06X}" for back in range(3)]
                packets[month(day)].append(packet | {"type": "daily", "log": log, "rssi": -rng.randint(60, 118)})
            if rng.random() < 0.01:
                packets[month(day)].append(packet | {"type": "battery", "millivolts": rng.randint(2900, 3600)})
    for name, table in rows.items():
        text = csv_text(["Serial", "Timestamp", "Index", "Quality"], table, delimiter=";", lineterminator="\r\n")
        write(folder / f"aquanet/{name}.csv", text)
    for name, lines in packets.items():
        text = "".join(json.dumps(line) + "\n" for line in sorted(lines, key=lambda line: str(line["day"])))
        write(folder / f"flowlink/{name}.ndjson.gz", gzip.compress(text.encode(), 3, mtime=0))


def work_orders(path: Path, rng: random.Random, world: World) -> None:
    def line(label: str, meter: Meter, word: str, steps: int) -> str:
        cubic_metres = f"{steps * meter.step / 1000:,.{4 - len(str(meter.step))}f}"
        return f"  {label:<10}{meter.serial[:4]} {meter.serial[4:]}  {word} {cubic_metres} m3\n"

    def sheet(supply: Supply, day: int, job: str, outcome: str, details: str) -> None:
        head = f"  {'Supply:':<10}{supply.code}\n  {'Attended:':<10}{world.date(day):%d %b %Y}\n"
        sheets.append(f"{job}\n{head}{details}  {'Outcome:':<10}{outcome}\n")

    sheets: list[str] = []
    for index, supply in enumerate(world.supplies):
        for old, new in zip(supply.meters, supply.meters[1:], strict=False):
            details = line("Removed:", old, "final", old.final) + line("Fitted:", new, "opening", new.opening)
            sheet(
                supply,
                new.fitted,
                "METER EXCHANGE",
                rng.choice(["Completed", "COMPLETED - chamber pumped out"]),
                details,
            )
            if index % 3 == 0:
                details = line("Removed:", old, "final", 0) + line("Fitted:", new, "opening", 0)
                sheet(supply, new.fitted - 6, "METER EXCHANGE", "Not completed - no access, rebooked", details)
        if index % 9 == 0:
            sheet(supply, rng.randrange(world.length), "STOP TAP REPAIR", "Completed", "")
    rng.shuffle(sheets)
    write(path, "\n".join(f"JOB {number}  {text}" for number, text in enumerate(sheets, 70410)))


def generate(out: Path, seed: int, stage: int, edge: bool) -> Truth:
    inputs, rng = out / "inputs", random.Random(seed)
    world = build(rng, edge)
    write_csv(
        inputs / "supplies.csv", ["supply", "site", "calendar"], [(s.code, s.site, s.calendar) for s in world.supplies]
    )
    calendars = {
        name: {
            "open": ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"][:count],
            "closures": [{"from": str(world.date(a)), "to": str(world.date(b))} for a, b in world.closures[name]],
        }
        for name, count in WEEKDAYS.items()
    }
    write_json(inputs / "calendars.json", calendars)
    assets = [
        (meter.serial, supply.code, meter.digits, rng.choice(RESOLUTIONS[meter.step]))
        for supply in world.supplies
        for meter in supply.meters
    ]
    write_csv(inputs / "meters.csv", ["serial", "supply", "digits", "resolution"], sorted(assets))
    work_orders(inputs / "work-orders.txt", rng, world)
    reads(inputs / "reads", rng, world)

    # This supply has an exchange and, in the full batch, a leak.
    example = truth_of(world, [world.supplies[1 if edge else 21]])
    write_csv(inputs / "example/daily.csv", DAILY, ([row[name] for name in DAILY] for row in example.daily))
    write_json(inputs / "example/alerts.json", example.alerts)
    return truth_of(world, world.supplies)
