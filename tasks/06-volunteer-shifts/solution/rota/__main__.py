import argparse
import csv
from collections import Counter
from collections.abc import Iterable
from datetime import date
from pathlib import Path

from .planner import plan
from .sources import SESSIONS, Place, read_people, read_published, read_season


def save(path: Path, header: str, rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header.split(","), *rows])


def in_order(entry: tuple[Place, object]) -> tuple[date, str, int, str]:
    place = entry[0]
    return place.day, place.site, SESSIONS.index(place.session), place.role


def main() -> None:
    parser = argparse.ArgumentParser(prog="rota")
    parser.add_argument("command", choices=["draft", "repair"])
    parser.add_argument("out", type=Path)
    args = parser.parse_args()

    season = read_season()
    people = read_people(season)
    published = read_published(people, season) if args.command == "repair" else set()
    rota = plan(season, people, published)

    args.out.mkdir(parents=True, exist_ok=True)
    shifts = sorted(sorted(rota), key=in_order)
    save(args.out / "rota.csv", "date,site,session,role,volunteer", [(*place, who) for place, who in shifts])
    gaps = sorted((Counter(season.needs) - Counter(place for place, _ in rota)).items(), key=in_order)
    save(args.out / "gaps.csv", "date,site,session,role,missing", [(*place, count) for place, count in gaps])
    planned = Counter(who for _, who in rota)
    loads = [(who, one.past, planned[who], one.past + planned[who]) for who, one in people.items() if one.active]
    save(args.out / "loads.csv", "volunteer,past,planned,total", sorted(loads))
    if args.command == "repair":
        changes = [(who, "added" if (place, who) in rota else "removed", *place) for place, who in rota ^ published]
        changes.sort(key=lambda change: (change[0], change[2], change[1] == "added", change))
        save(args.out / "changes.csv", "volunteer,change,date,site,session,role", changes)


main()
