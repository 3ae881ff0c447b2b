"""Hold queues, and the copies set aside for them."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from typing import Any

from .records import DAY, Branch, Records

DAYS_KEPT = 5


@dataclass
class Hold:
    id: str
    position: int
    patron: str
    pickup: Branch
    state: str = "waiting"
    suspended: date = date.min
    barcode: str | None = None
    until: date | None = None


class Queues:
    def __init__(self, records: Records) -> None:
        self.records = records
        self.by_id: dict[str, Hold] = {}
        self.by_title: dict[int, list[Hold]] = defaultdict(list)
        self.set_aside: dict[str, Hold] = {}

    def apply(self, record: dict[str, Any], today: date) -> None:
        name = record["hold"]
        if record["event"] == "place":
            self.by_id[name] = Hold(name, len(self.by_id), record["patron"], self.records.branches[record["pickup"]])
            self.by_title[record["title"]].append(self.by_id[name])
        elif record["event"] == "suspend":
            self.by_id[name].suspended = date.fromisoformat(record["through"])
        else:
            self.finish(self.by_id[name], "cancelled", today)

    def offer(self, barcode: str, today: date) -> None:
        if barcode in self.set_aside:
            return
        for hold in self.by_title[self.records.copies[barcode].title]:
            if hold.state == "waiting" and hold.suspended < today:
                until = today
                for _ in range(DAYS_KEPT):
                    until = hold.pickup.open_from(until + DAY)
                hold.state, hold.barcode, hold.until = "ready", barcode, until
                self.set_aside[barcode] = hold
                return

    def finish(self, hold: Hold, state: str, today: date) -> None:
        barcode, hold.state, hold.barcode, hold.until = hold.barcode, state, None, None
        if barcode and self.set_aside.pop(barcode, None):
            self.offer(barcode, today)

    def lent(self, barcode: str, patron: str, today: date) -> None:
        if robbed := self.set_aside.pop(barcode, None):
            self.finish(robbed, "waiting", today)
        for hold in self.by_title[self.records.copies[barcode].title]:
            if hold.patron == patron and hold.state in ("waiting", "ready"):
                self.finish(hold, "collected", today)

    def end_day(self, today: date) -> None:
        lapsed = [hold for hold in self.set_aside.values() if hold.until == today]
        for hold in sorted(lapsed, key=lambda hold: hold.position):
            self.finish(hold, "expired", today)
