"""Reads each log format, keeping only what the review needs."""

import configparser
import functools
import gzip
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

from .common import INPUTS, RESTORED, Ticket, epoch, iso

LEVELS = {
    word: level
    for level, words in {
        "warning": ["40", "WARNING", "warning"],
        "error": ["50", "ERROR", "err"],
        "critical": ["60", "CRITICAL", "FATAL", "PANIC", "crit", "alert", "emerg"],
    }.items()
    for word in words
}
ACCESS = re.compile(r'\S+ - (\S+) \[(\S{17}):(\S+) (\S+)\] "(\w+) ([^ ?]+)\??(\S*) \S+" (\d+) \S+ rid=(\w+);')
OLD_SHOP = re.compile(r"(\d{4}-\d\d-\d\d \d\d:\d\d):(\d\d),(\d{3}) (\w+) \S+ - (.*)")
POSTGRES = re.compile(r"(\d{4}-\d\d-\d\d \d\d:\d\d):(\S+) \S+ \[\d+\] (\d+) (\w+):  (.*)")
SYSLOG = re.compile(r"(\w{3} +\d+ \d\d:\d\d):(\S+) \S+ \w+\.(\w+) \S+: (.*)")
DONE = re.compile(r"request done rid=(\w+)(?: txn=(\d+))?")
STEP = re.compile(r"System clock was stepped by (\S+) seconds")


class Request(NamedTuple):
    answered: int
    account: str
    method: str
    path: str
    query: str
    status: int
    rid: str


class Stamp(NamedTuple):
    """A reading of a host's clock, and whether its log had already shown a step."""

    reading: int
    after_step: bool


@dataclass
class Host:
    name: str
    role: str
    zone: ZoneInfo
    step: tuple[int, int] | None = None
    """The new clock's first reading, and what had been added to it."""
    counts: dict[str, tuple[int, int]] = field(default_factory=dict)
    """Whole records and torn lines in each log."""
    complaints: list[tuple[Stamp, str, str]] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)
    done: list[tuple[Stamp, str, int]] = field(default_factory=list)
    """When an app finished a request, with its id and its transaction, or 0."""
    transactions: dict[int, int] = field(default_factory=dict)

    def note(self, reading: int, after_step: bool, level: str, message: str) -> None:
        if level in LEVELS:
            self.complaints.append((Stamp(reading, after_step), LEVELS[level], message.partition("\n")[0]))


@functools.cache
def minute_of(text: str, layout: str, zone: ZoneInfo | None = None) -> int:
    moment = datetime.strptime(text, layout)
    return epoch(moment.replace(tzinfo=zone) if zone else moment)


def milliseconds(seconds: str) -> int:
    return round(float(seconds) * 1000)


def lines_of(path: Path) -> list[str]:
    data = path.read_bytes()
    return (gzip.decompress(data) if path.suffix == ".gz" else data).decode().splitlines()


def rotated(host: Host, log: str) -> Iterator[str]:
    """A log's lines from oldest to newest, without those that the file before already had."""

    def age(path: Path) -> int:
        return int(path.name.removeprefix(log).removesuffix(".gz").lstrip(".") or 0)

    before: set[str] = set()
    for path in sorted((INPUTS / "logs" / host.name).glob(f"{log}*"), key=age, reverse=True):
        lines = lines_of(path)
        yield from (line for line in lines if line not in before)
        before = set(lines)


def read_syslog(host: Host, year: str) -> None:
    records = 0
    for match in filter(None, map(SYSLOG.match, rotated(host, "syslog"))):
        minute, seconds, level, message = match.groups()
        reading = minute_of(f"{year} {minute}", "%Y %b %d %H:%M", host.zone) + milliseconds(seconds)
        if step := STEP.match(message):
            host.step = reading, milliseconds(step[1])
        host.note(reading, host.step is not None, level, message)
        records += 1
    host.counts["syslog"] = records, 0


def read_access(host: Host) -> None:
    torn = 0
    for match in map(ACCESS.match, rotated(host, "access.log")):
        if not match:
            torn += 1
            continue
        account, minute, seconds, offset, method, path, query, status, rid = match.groups()
        answered = minute_of(minute + offset, "%d/%b/%Y:%H:%M%z") + milliseconds(seconds)
        host.requests.append(Request(answered, account, method, path, query, int(status), rid))
    host.counts["access.log"] = len(host.requests), torn


def read_shop(host: Host) -> None:
    records = torn = previous = 0
    after_step = False
    decode = json.JSONDecoder().raw_decode
    for line in rotated(host, "shop.log"):
        rid, txn = "", 0
        if line.startswith("{"):
            try:
                record = decode(line)[0]
            except ValueError:
                torn += 1
                continue
            reading, level, message = record["time"], str(record["level"]), record["msg"]
            if message == "request done":
                rid, txn = record["rid"], record.get("txn", 0)
        elif match := OLD_SHOP.match(line):
            minute, seconds, fraction, level, message = match.groups()
            reading = minute_of(minute, "%Y-%m-%d %H:%M", host.zone) + int(seconds + fraction)
            if done := DONE.match(message):
                rid, txn = done[1], int(done[2] or 0)
        else:
            continue
        if host.step and not after_step:
            # After a step back a reading alone is ambiguous, but the log shows where the stamps fell.
            after_step = reading < previous if host.step[1] < 0 else reading >= host.step[0]
        previous = reading
        records += 1
        if rid:
            host.done.append((Stamp(reading, after_step), rid, txn))
        else:
            host.note(reading, after_step, level, message)
    host.counts["shop.log"] = records, torn


def read_postgres(host: Host) -> None:
    records = 0
    for match in filter(None, map(POSTGRES.match, rotated(host, "postgresql.log"))):
        minute, seconds, txn, level, message = match.groups()
        if level in ("DETAIL", "HINT", "CONTEXT", "STATEMENT"):
            continue
        reading = minute_of(minute, "%Y-%m-%d %H:%M", host.zone) + milliseconds(seconds)
        host.transactions[int(txn)] = reading
        host.note(reading, False, level, message)
        records += 1
    host.counts["postgresql.log"] = records, 0


def read_gateway() -> Host:
    host = Host("gateway", "gateway", ZoneInfo("UTC"))
    names: list[str] = []
    for path in sorted(RESTORED.glob("*.gz")):
        for line in lines_of(path):
            if line.startswith("#Fields:"):
                names = line.split()[1:]
            elif not line.startswith("#"):
                row = dict(zip(names, line.split("\t"), strict=True))
                answered = epoch(datetime.fromisoformat(f"{row['date']}T{row['time']}Z"))
                asked = row["cs-username"], row["cs-method"], row["cs-uri-stem"], row["cs-uri-query"]
                host.requests.append(Request(answered, *asked, int(row["sc-status"]), row["x-rid"]))
    host.counts["access.log"] = len(host.requests), 0
    return host


def read_hosts(ticket: Ticket) -> list[Host]:
    inventory = configparser.ConfigParser()
    inventory.read(INPUTS / "hosts.ini")
    hosts = [
        Host(name, inventory[name]["role"], ZoneInfo(inventory[name]["timezone"])) for name in inventory.sections()
    ]
    for host in hosts:
        # The syslog goes first, because it tells of any step.
        read_syslog(host, year=iso(ticket.start)[:4])
        {"edge": read_access, "app": read_shop, "database": read_postgres}[host.role](host)
    return [*hosts, read_gateway()] if RESTORED.is_dir() else hosts
