import argparse
import gc
import re
from collections.abc import Iterator
from dataclasses import dataclass

from .archive import fetch
from .clocks import Clocks
from .common import MINUTE, Ticket, iso, read_ticket, redact, write_table
from .evidence import notes
from .impact import MARKING, claims, find_outages
from .logs import Host, Stamp, read_hosts


@dataclass(order=True)
class Row:
    time: int
    source: str
    message: str
    level: str
    last_time: int
    count: int = 1


def bursts(host: Host, clocks: Clocks) -> Iterator[Row]:
    latest: dict[tuple[str, str], Row] = {}
    records = [(clocks.true_time(host, stamp), level, redact(message)) for stamp, level, message in host.complaints]
    for at, level, message in sorted(records):
        kind = level, re.sub(r"\d+", "0", message)
        if kind in latest and at - latest[kind].last_time <= MINUTE:
            latest[kind].count += 1
            latest[kind].last_time = at
        else:
            latest[kind] = Row(at, host.name, message, level, at)
            yield latest[kind]


def clock_rows(hosts: list[Host], clocks: Clocks) -> Iterator[tuple[str, str, int]]:
    for host in hosts:
        if host.role in ("app", "database"):
            yield host.name, "", clocks.offset(host, False)
        if host.step:
            yield host.name, iso(clocks.true_time(host, Stamp(host.step[0], True))), clocks.offset(host, True)


def build(ticket: Ticket) -> None:
    # Nothing here makes cycles, and the collector would rescan half a million tuples again and again.
    gc.disable()
    hosts = read_hosts(ticket)
    sources = [(host.name, log, *counts) for host in hosts for log, counts in host.counts.items()]
    write_table("sources.csv", "host,log,records,torn", sorted(sources))

    clocks = Clocks(hosts)
    write_table("clocks.csv", "host,from,offset_ms", sorted(clock_rows(hosts, clocks)))

    rows = [row for host in hosts for row in bursts(host, clocks)]
    rows += [Row(at, source, redact(text), "note", at) for at, source, text in notes(ticket)]
    timeline = [(iso(r.time), r.source, r.level, r.message, r.count, iso(r.last_time)) for r in sorted(rows)]
    write_table("timeline.csv", "time,source,level,message,count,last_time", timeline)

    requests = [hit for host in hosts for hit in host.requests if hit.path != "/healthz" and hit.account != "probe"]
    outages = find_outages(requests)
    spans = [(iso(outage.start), iso(outage.end), outage.requests, outage.failed) for outage in outages]
    write_table("outages.csv", "start,end,requests,failed", spans)
    write_table("claims.csv", "customer,plan,lost_carts,credit", claims(ticket, requests, outages), MARKING)


parser = argparse.ArgumentParser(prog="incident")
parser.add_argument("command", choices=["build", "fetch"])
{"build": build, "fetch": fetch}[parser.parse_args().command](read_ticket())
