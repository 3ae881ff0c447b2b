"""The bakery's paperwork: rosters, clock exports, pay tables and payslips."""

import random
from datetime import date, datetime, time, timedelta
from pathlib import Path

from bakery import GRADES, SITES, Bakery, clock, dollars

from kit import csv_text, write, write_csv, write_jsonl

CODES = {"in": 0, "out": 1, "break_start": 2, "break_end": 3}
TILL_WORDS = {"in": "Clock In", "out": "Clock Out", "break_start": "Start Break", "break_end": "End Break"}
DEPOT_WORDS = {"in": "ON", "out": "OFF", "break_start": "MEAL-START", "break_end": "MEAL-END"}


def write_books(inputs: Path, bakery: Bakery) -> None:
    rows = [(*p[:4], f"{p.weekly_minutes / 60:g}", "Y" if p.keyholder else "N") for p in bakery.staff]
    write_csv(inputs / "staff.csv", ["employee", "name", "login", "home_site", "contract_hours", "keyholder"], rows)
    dates = [(period.name, period.first, period.days[-1], period.cutoff, period.payday) for period in bakery.periods]
    write_csv(inputs / "periods.csv", ["period", "first_day", "last_day", "cutoff", "pay_date"], dates)


def write_rosters(folder: Path, rng: random.Random, bakery: Bakery) -> None:
    def cell(number: str, day: date) -> str:
        if (number, day) in bakery.leave:
            return rng.choice(["AL", "a/l"])
        if (number, day) not in bakery.roster:
            return rng.choice(["", "", "OFF", "RDO", "-"])
        start, end = map(clock, bakery.roster[number, day])
        styles = [f"{start}-{end}", f"{start}-{end}".replace(":", ""), f"{start.removeprefix('0')} – {end}"]
        return rng.choices(styles, [6, 2, 1])[0] + rng.choice(["", "", "", "", " ovens", " van 2"])

    for monday in (period.day(offset) for period in bakery.periods for offset in (0, 7)):
        week = [monday + timedelta(n) for n in range(7)]
        rows = []
        for site in SITES:
            rows.append([site.upper(), *[""] * 8])
            for person in (person for person in bakery.staff if person.site == site):
                number = rng.choice([person.number, person.number.lstrip("E0")])
                rows.append([number, person.name, *(cell(person.number, day) for day in week)])
        sheet = csv_text(["No.", "Name", *(f"{day:%a %d/%m}" for day in week)], rows, lineterminator="\r\n")
        write(folder / f"{monday}.csv", "\ufeff" + sheet)


def write_clocks(folder: Path, rng: random.Random, bakery: Bakery) -> None:
    first = bakery.periods[0].first
    numbers = rng.sample(range(1000, 9999), len(bakery.staff) + 1)
    badges = {person.number: numbers.pop() for person in bakery.staff}
    # A chain of people each take over the badge that the one before gave up earlier.
    spare, swapped = numbers.pop(), {}
    bakers = [person.number for person in bakery.staff if person.site == "bakehouse"]
    for index, number in enumerate(bakers[:8]):
        swapped[number], spare = (first + timedelta(5 + 4 * index), spare), badges[number]
    held: list[tuple[int, str, date, date | str]] = []
    for number, badge in badges.items():
        held.append(
            (badge, number, first - timedelta(200), swapped[number][0] - timedelta(1) if number in swapped else "")
        )
    held += [(badge, number, since, "") for number, (since, badge) in swapped.items()]
    write_csv(folder / "badges.csv", ["badge", "employee", "from", "to"], sorted(held))

    bakehouse, shop, depot = [], [], []
    people = {person.number: person for person in bakery.staff}
    for (number, day), punches in bakery.punches.items():
        for minute, kind in punches:
            site = people[number].site if rng.random() < 0.93 else rng.choice(SITES)
            tapped = datetime.combine(day, time()) + timedelta(minutes=minute, seconds=rng.randrange(60))
            for at in [tapped, tapped + timedelta(seconds=rng.randint(2, 100))][: 1 + (rng.random() < 0.08)]:
                if site == "bakehouse":
                    since, badge = swapped.get(number, (date.max, 0))
                    bakehouse.append((at, badge if at.date() >= since else badges[number], CODES[kind]))
                elif site == "shop":
                    login = rng.choice([str.lower, str.lower, str.upper, str.title])(people[number].login)
                    shop.append((at, login, TILL_WORDS[kind]))
                    if rng.random() < 0.1:
                        shop.append((at + timedelta(minutes=7), login, rng.choice(["Open Drawer", "Cash Out"])))
                else:
                    depot.append((at, number, DEPOT_WORDS[kind], ""))
                    if rng.random() < 0.04:
                        depot.append((at - timedelta(minutes=35), number, DEPOT_WORDS[kind], ' status="void"'))
    # A visitor borrows each badge on the day that it is handed in.
    for number, (since, _) in swapped.items():
        bakehouse.append((datetime.combine(since, time(11, 20)), badges[number], 0))

    lines = [f"{badge:09}\t{at}\t1\t{code}\r\n" for at, badge, code in sorted(bakehouse)]
    write(folder / "bakehouse.dat", "".join(lines))
    rows = [(f"{at:%-d/%-m/%Y}", f"{at:%-I:%M %p}", login, word) for at, login, word in sorted(shop, reverse=True)]
    write_csv(folder / "shop.csv", ["Date", "Time", "User", "Event"], rows)
    lines = [
        f'  <punch staff="{number}" type="{word}"{void}>{at - timedelta(hours=10):%Y-%m-%dT%H:%M:%SZ}</punch>\n'
        for at, number, word, void in sorted(depot)
    ]
    write(folder / "depot.xml", f'<export xmlns="urn:example:gatekeeper:2">\n{"".join(lines)}</export>\n')


def write_pay_tables(folder: Path, rng: random.Random, bakery: Bakery) -> None:
    dates = sorted(bakery.scale["NIGHT"])
    rows = [(grade, *(f"${dollars(history[day])}" for day in dates)) for grade, history in bakery.scale.items()]
    write_csv(folder / "scale.csv", ["Grade", *(f"From {day:%-d %b %Y}" for day in dates)], rows)
    changes = [(number, day, grade, "approved") for number, h in bakery.grades.items() for day, grade in h.items()]
    for person in rng.sample(bakery.staff, 8):
        changes.append(
            (person.number, rng.choice(bakery.periods[0].days), GRADES[-1], rng.choice(["proposed", "declined"]))
        )
    rng.shuffle(changes)
    entries = ({"employee": n, "effective": str(day), "grade": grade, "status": s} for n, day, grade, s in changes)
    write_jsonl(folder / "grades.jsonl", entries)
    lines = [
        f"{day:%A %-d %B %Y}: " + ("state holiday" if sites == SITES else f"regional show day ({', '.join(sites)})")
        for day, sites in bakery.holidays.items()
    ]
    write(folder / "holidays.txt", "\n".join(lines) + "\n")


def write_payslips(folder: Path, bakery: Bakery) -> None:
    """None is a keyholder's, so the allowance cannot be learnt from them."""
    period = bakery.periods[0]
    slips = [(person, bakery.earnings(person, period)) for person in bakery.staff if not person.keyholder]
    for kind in ("overtime", "double", "leave", "night"):
        person, earned = max(slips, key=lambda slip: slip[1][kind])
        lines = ["LEDGERLINE PAYROLL BUREAU", f"{person.name} ({person.number}), period {period.name}", ""]
        for label in ("ordinary", "overtime", "double", "leave"):
            lines.append(f"{label.title():10}{earned[label] // 60:5} h {earned[label] % 60:02} min")
        lines += [
            "",
            *(f"{label.title():10}{'$' + dollars(earned[label]):>14}" for label in ("wages", "night", "gross")),
        ]
        write(folder / f"{person.number}.txt", "\n".join(lines) + "\n")
