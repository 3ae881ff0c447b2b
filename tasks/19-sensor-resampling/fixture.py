"""A week of raw readings, and the answers for two windows."""

import random
from pathlib import Path

import raw_files
from site_model import DAY, KINDS, MONDAY, Point, Row, Site, Window, answers

from kit import write, write_csv

HEADER = ["point", "start", "status", "covered_seconds", "mean", "min", "max"]


def generate(out: Path, seed: int, stage: int, edge: bool) -> Row:
    rng, inputs, days = random.Random(seed), out / "inputs", 2 if edge else 7
    site = Site(rng, days, dict.fromkeys(KINDS, 2) if edge else {"hub": 19, "radio": 10, "logger": 6})
    for name, data in (raw_files.hub(site, power_cut=edge) | raw_files.radio(site) | raw_files.loggers(site)).items():
        write(inputs / "raw" / name, data)
    points = [*site.points, Point("SPARE-01", "hub", 0)]
    for point in points:
        point.readings.sort()

    write_csv(inputs / "points.csv", ["point", "hold_seconds"], [(p.name, KINDS[p.kind][1]) for p in points])
    write_csv(inputs / "placements.csv", ["device", "point", "from", "until"], sorted(site.placements))
    rng.shuffle(site.certificates)
    certificates = [(device.upper(), *rest) for device, *rest in site.certificates]
    write_csv(inputs / "calibration.csv", ["device", "date", "gain", "offset"], certificates)
    shown = sorted((next(point for point in points if point.kind == kind) for kind in KINDS), key=lambda p: p.name)
    sample = [
        [f"{row[name]:.3f}" if isinstance(row.get(name), float) else row.get(name, "") for name in HEADER]
        for point in shown
        for row in answers(point, Window(MONDAY + DAY, MONDAY + 2 * DAY, 30))[0]
    ]
    write_csv(inputs / "portal-export.csv", HEADER, sample)

    windows = [Window(MONDAY, MONDAY + days * DAY, 15)]
    if not edge:
        # Not aligned with the clock's own multiples of the step.
        windows.append(Window(MONDAY + 3 * DAY + 420, MONDAY + 4 * DAY + 420, 4))
    runs = {}
    for window in windows:
        results = [answers(point, window) for point in sorted(points, key=lambda point: point.name)]
        runs[window] = {
            "series": [row for series, _ in results for row in series],
            "gaps": [row for _, gaps in results for row in gaps],
        }
    return {"runs": runs, "kinds": {point.name: point.kind for point in points}}
