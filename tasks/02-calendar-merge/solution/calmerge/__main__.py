import argparse
import csv
from datetime import date
from pathlib import Path

from calmerge.merging import merge
from calmerge.reading import read_feeds
from calmerge.reports import agenda_rows, clash_rows, feed, read_rooms

parser = argparse.ArgumentParser(prog="calmerge", description="Merge calendar exports into one agenda.")
parser.add_argument("feeds", type=Path)
parser.add_argument("--from", dest="first", type=date.fromisoformat, required=True)
parser.add_argument("--to", dest="last", type=date.fromisoformat, required=True)
parser.add_argument("--out", type=Path, required=True)
options = parser.parse_args()

agenda = merge(read_feeds(options.feeds), options.first, options.last)
rooms = read_rooms(Path("inputs/facilities/rooms.csv"))
options.out.mkdir(parents=True, exist_ok=True)
(options.out / "studio.ics").write_bytes(feed(agenda))
for name, rows in (("agenda.csv", agenda_rows(agenda)), ("clashes.csv", clash_rows(agenda, rooms))):
    with (options.out / name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
