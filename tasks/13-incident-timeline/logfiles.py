"""Renders the world as each host would have logged it."""

import functools
import gzip
import json
import random
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime
from operator import itemgetter
from pathlib import Path
from zoneinfo import ZoneInfo

from world import PERIOD, Event, Hit, Host, Plan

from kit import write

STAMPS = {
    "access.log": "%d/%b/%Y:%H:%M:%S.| %z",
    "shop.log": "%Y-%m-%d %H:%M:%S,|",
    "postgresql.log": "%Y-%m-%d %H:%M:%S.| %Z",
    "syslog": "%b %e %H:%M:%S.|",
}
STATEMENTS = ["SELECT find_seats($1)", "SELECT load_cart($1)", "CALL hold($1, $2)", "SELECT price($1)"]
CHORES = [
    "cron.info CRON[{}]: (root) CMD (run-parts /etc/cron.d)",
    "auth.notice sshd[{}]: session opened for user deploy",
    "daemon.info logwatch[{}]: scan finished: no error, no warning",
]
TRACEBACK = """
Traceback (most recent call last):
  File "shop/checkout.py", line 212, in submit
    raise Unavailable(reason)
shop.errors.Unavailable: upstream said
ERROR could not serve the request"""
MILLISECONDS = [f"{number:03}" for number in range(1000)]


def stamper(host: Host, log: str) -> Callable[[int], str]:
    zone = ZoneInfo(host.zone)

    @functools.cache
    def around(second: int) -> list[str]:
        return datetime.fromtimestamp(second, zone).strftime(STAMPS[log]).split("|")

    def stamp(at: int) -> str:
        second, rest = divmod(host.clock(at), 1000)
        return MILLISECONDS[rest].join(around(second))

    return stamp


class Logs:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.rng = random.Random(f"{plan.seed} logs")
        self.records: dict[tuple[str, str], list[tuple[int, str]]] = defaultdict(list)
        self.stamps = {(host.name, log): stamper(host, log) for host in plan.hosts for log in STAMPS}

    def add_access(self, hits: list[Hit]) -> None:
        keys = [(host.name, "access.log") for host in self.plan.having("edge")]
        doors = [(self.records[key], self.stamps[key]) for key in keys]
        for at, took, rid, method, path, query, account, status, _ in hits:
            records, stamp = doors[self.rng.getrandbits(1)]
            request = f'"{method} {path}{"?" if query else ""}{query} HTTP/2.0" {status} {took / 1000:.3f}'
            records.append((at, f"203.0.113.{took % 250} - {account} [{stamp(at)}] {request} rid={rid};"))

    def add_work(self, hits: list[Hit]) -> None:
        """What the app and database hosts logged for the requests that reached them."""
        chance = self.rng.random
        apps = [(h, self.records[h.name, "shop.log"], self.stamps[h.name, "shop.log"]) for h in self.plan.having("app")]
        key = self.plan.having("database")[0].name, "postgresql.log"
        queries, query_stamp = self.records[key], self.stamps[key]
        txn = self.rng.randint(1_000_000, 5_000_000)
        for at, took, rid, _, path, _, _, status, _ in hits:
            if status in (429, 502, 503) or path == "/healthz":
                continue
            host, records, stamp = apps[int(chance() * 3)]
            began = at - took + 2
            done = at + int(chance() * 30_000) if status == 504 else at - 1 - int(chance() * 8)
            extra = ""
            if status < 500:
                txn += 1
                extra = f" txn={txn}" if host.old_logger else f',"txn":{txn}'
                ran = done - 1 - int(chance() * 8)
                statement = f"duration: {took // 20} ms  statement: {STATEMENTS[took % 4]}"
                queries.append((ran, f"{query_stamp(ran)} [{4000 + took % 40}] {txn} LOG:  {statement}"))
            if host.old_logger:
                opening = f"{stamp(began)} DEBUG shop.http - request start rid={rid}"
                closing = f"{stamp(done)} INFO shop.http - request done rid={rid}{extra}"
            else:
                opening = f'{{"level":20,"time":{host.clock(began)},"msg":"request start","rid":"{rid}"}}'
                closing = f'{{"level":30,"time":{host.clock(done)},"msg":"request done","rid":"{rid}"{extra}}}'
            records += (began, opening), (done, closing)

    def add_chores(self) -> None:
        for host in self.plan.hosts:
            for pid in range(2000, 2000 + self.rng.randint(150, 250)):
                at = self.plan.start + self.rng.randrange(PERIOD)
                line = f"{self.stamps[host.name, 'syslog'](at)} {host.name} {self.rng.choice(CHORES).format(pid)}"
                self.records[host.name, "syslog"].append((at, line))

    def add_event(self, event: Event) -> None:
        host, level, message = event.host, event.level, event.message
        stamp = self.stamps[host.name, event.log](event.at)
        if event.log == "syslog":
            facility = "kern" if event.program == "kernel" else "daemon"
            word = {"error": "err", "critical": self.rng.choice(["crit", "alert"])}.get(level, level)
            text = f"{stamp} {host.name} {facility}.{word} {event.program}: {message}"
        elif event.log == "postgresql.log":
            prefix = f"{stamp} [{self.rng.randint(4000, 4039)}] 0"
            text = f"{prefix} {'FATAL' if level == 'critical' else level.upper()}:  {message}"
            if message.startswith("deadlock"):
                text += f"\n{prefix} DETAIL:  Process 4007 waits for ShareLock.\n\tProcess 4012 waits for ShareLock."
                text += f"\n{prefix} HINT:  See server log for query details."
            if level == "error":
                text += f"\n{prefix} STATEMENT:  UPDATE seat_holds\n\tSET state = 'ERROR: retry'\n\tWHERE id = $1"
        elif host.old_logger:
            text = f"{stamp} {level.upper()} {event.program} - {message}{TRACEBACK if level == 'error' else ''}"
        else:
            number = {"warning": 40, "error": 50, "critical": 60}[level]
            message += "\n    at submit (checkout.js:212)" if level == "error" else ""
            fields = {"level": number, "time": host.clock(event.at), "name": event.program, "msg": message}
            text = json.dumps(fields, separators=(",", ":"))
        self.records[host.name, event.log].append((event.at, text))

    def save(self, folder: Path) -> list[dict[str, str]]:
        """Rotate every log into its files, and return the rows of sources.csv."""
        rows = []
        for (host, log), records in sorted(self.records.items()):
            texts = [text for _, text in sorted(records, key=itemgetter(0))]
            tears = log == "access.log" or texts[0].startswith("{")
            files = 2 if log == "syslog" else self.rng.randint(12, 14)
            torn = 0
            for index in range(files):
                first, last = (len(texts) * n // files for n in (index, index + 1))
                part = texts[max(0, first - self.rng.randint(1, 9)) : last]
                if tears and (index == 3 or self.rng.random() < 0.4):
                    place = self.rng.randrange(20, len(part) - 20)
                    part.insert(place, part[place][: self.rng.randint(36, len(part[place]) - 8)])
                    torn += 1
                age = files - 1 - index
                data = "\n".join([*part, ""]).encode()
                name = log + (f".{age}" if age else "")
                if age > 1:
                    name, data = f"{name}.gz", gzip.compress(data, 1, mtime=0)
                write(folder / host / name, data)
            rows.append({"host": host, "log": log, "records": str(len(texts)), "torn": str(torn)})
        return rows
