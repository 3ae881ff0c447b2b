"""Each meeting in the fixture is there for one concern, and only that concern's check looks at its rows."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime

from fixture import COLUMNS, Truth, agenda_row, clashes
from kit import Case, check, edge_check, equal, expect, same_items, same_rows, scenario

SEASON = ("2025-02-17", "2025-11-12")
SPRING = ("2025-04-02", "2025-05-15")
CLASH_COLUMNS = ["room", "start", "end", "first_uid", "second_uid"]

type Rows = list[dict[str, str]]


@dataclass(frozen=True)
class Outcome:
    truth: Truth
    agendas: dict[tuple[str, str], Rows]
    feeds: list[bytes]
    clashes: Rows


def merge(case: Case, window: tuple[str, str], out: str) -> Rows:
    case.run(f"python -m calmerge inputs/feeds --from {window[0]} --to {window[1]} --out {out}", timeout=120)
    return case.csv(f"{out}/agenda.csv", COLUMNS)


@scenario
def usual() -> Outcome:
    with Case() as case:
        agendas = {SEASON: merge(case, SEASON, "season"), SPRING: merge(case, SPRING, "spring")}
        feeds = [case.read(path) for path in ("season/studio.ics", "spring/studio.ics") if case.exists(path)]
        found = case.csv("season/clashes.csv") if case.exists("season/clashes.csv") else []
        return Outcome(case.truth, agendas, feeds, found)


def compare(concern: str) -> None:
    truth = usual().truth
    for window, agenda in usual().agendas.items():
        got = [row for row in agenda if truth.concerns.get(row["uid"], "revisions") == concern]
        expected = [agenda_row(event) for event in truth.between(*window) if truth.concerns[event.uid] == concern]
        same_rows(got, expected, f"agenda.csv from {window[0]} to {window[1]}", key=["start", "uid"])


@check
def latest_copies() -> None:
    compare("revisions")
    place = {(event.uid, agenda_row(event)["start"]): n for n, event in enumerate(usual().truth.between(*SEASON))}
    got = [key for row in usual().agendas[SEASON] if (key := (row["uid"], row["start"])) in place]
    for key, expected in zip(got, sorted(got, key=place.__getitem__), strict=True):
        equal(key, expected, "the next row of agenda.csv")


@check
def repeating_meetings() -> None:
    compare("series")


@check
def cancellations() -> None:
    compare("cancellations")


def unescape(text: str) -> str:
    expect(re.fullmatch(r"([^\\;,]|\\[\\;,nN])*", text), f"studio.ics: expected escaped text, got {text!r}")
    return re.sub(r"\\(.)", lambda match: "\n" if match[1] in "nN" else match[1], text)


def read_feed(data: bytes) -> Rows:
    """The VEVENTs of a well-formed feed. All-day times keep their parameter, as part of the value."""
    expect(data.endswith(b"\r\n"), f"studio.ics: expected CRLF at the end, got {data[-20:]!r}")
    for raw in data.split(b"\r\n"):
        sound = len(raw) <= 75 and b"\n" not in raw and raw.decode(errors="ignore").encode() == raw
        expect(sound, f"studio.ics: expected a CRLF line of whole characters, 75 octets at most, got {raw[:120]!r}")
    text = re.sub(r"\r\n[ \t]", "", data.decode())
    lines = text.split("\r\n")[:-1]
    equal((lines[0], lines[-1]), ("BEGIN:VCALENDAR", "END:VCALENDAR"), "studio.ics first and last lines")
    expect("VERSION:2.0" in lines and "\nPRODID:" in text, f"studio.ics: expected VERSION and PRODID, got {lines[:4]}")
    events = []
    for body in re.findall(r"\nBEGIN:VEVENT\r\n(.*?)\r\nEND:VEVENT\r", text, re.S):
        event = {}
        for head, _, value in (line.partition(":") for line in body.split("\r\n")):
            event[head.split(";")[0]] = "DATE:" * head.endswith(";VALUE=DATE") + value
        expect({"UID", "DTSTAMP"} <= event.keys(), f"studio.ics: expected UID and DTSTAMP, got {list(event)}")
        repeats = event.keys() & {"RRULE", "RDATE", "EXDATE", "RECURRENCE-ID"}
        expect(not repeats, f"studio.ics: expected plain events, got {repeats}")
        events.append(event)
    return events


def feed_time(text: str) -> str:
    moment = datetime.fromisoformat(text)
    return f"{moment.astimezone(UTC):%Y%m%dT%H%M%SZ}" if moment.tzinfo else f"DATE:{moment:%Y%m%d}"


@check
def published_feed() -> None:
    """The feed is held to the solution's own agenda, so that a wrong agenda is not counted twice."""
    outcome = usual()
    equal(len(outcome.feeds), 2, "runs that wrote studio.ics")
    season, spring = map(read_feed, outcome.feeds)
    expect(season, "studio.ics: expected events, got none")
    private = {event.uid for event in outcome.truth.held if event.privacy != "PUBLIC"}
    expected = []
    for row in outcome.agendas[SEASON]:
        words = ("Busy", "") if row["uid"] in private else (row["summary"], row["location"])
        expected.append((row["uid"], feed_time(row["start"]), feed_time(row["end"]), *words))
    names = ["X-SOURCE-UID", "DTSTART", "DTEND", "SUMMARY", "LOCATION"]
    same_items([tuple(unescape(event.get(name, "")) for name in names) for event in season], expected, "VEVENTs")
    told = [event["UID"] for event in season if event["X-SOURCE-UID"] in private and "DESCRIPTION" in event]
    equal(told, [], "private events with a DESCRIPTION")
    equal(len({event["UID"] for event in season}), len(season), "different UIDs in studio.ics")
    uids = {(event["X-SOURCE-UID"], event["DTSTART"]): event["UID"] for event in season}
    for event in spring:
        equal(event["UID"], uids.get((event["X-SOURCE-UID"], event["DTSTART"])), "UID in a run with other dates")


@check
def room_clashes() -> None:
    got = usual().clashes
    equal(list(got[0]) if got else None, CLASH_COLUMNS, "clashes.csv columns")
    same_items([tuple(row.values()) for row in got], clashes(usual().truth.between(*SEASON)), "clashes.csv rows")


@edge_check
def clock_change_nights() -> None:
    with Case(edge=True) as case:
        expected = [agenda_row(event) for event in case.truth.between(*SEASON)]
        same_rows(merge(case, SEASON, "output"), expected, "agenda.csv", key=["start", "uid"], ordered=True)
