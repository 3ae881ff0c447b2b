"""One reader for each channel. Each yields plain dicts of raw values."""

import csv
import datetime
import glob
import json
import logging
import os

log = logging.getLogger(__name__)


def read_portal(path):
    with open(path, encoding="utf-8") as handle:
        for line in handle:
            record = json.loads(line)
            log.debug("portal record %r", record)
            if record.get("status") == "draft":
                continue
            form = record["form"]
            yield {
                "ref": record["id"],
                "channel": "portal",
                "received": datetime.datetime.fromisoformat(record["submitted"]).replace(tzinfo=None),
                "type": form["type"],
                "parcel": form["parcel"],
                "address": form["address"],
                "applicant": record["applicant"]["name"],
                "phone": record["applicant"].get("phone"),
                "valuation": form["valuation"],
            }


def _counter_time(day, clock):
    month, day_of_month, year = [int(part) for part in day.split("/")]
    if year < 100:
        year += 2000
    digits, half = clock.split()
    hour, minute = [int(part) for part in digits.split(":")]
    if half.upper() == "PM":
        hour += 12
    return datetime.datetime(year, month, day_of_month) + datetime.timedelta(hours=hour, minutes=minute)


def read_counter(path):
    with open(path, encoding="utf-8", errors="replace", newline="") as handle:
        for row in csv.DictReader(handle):
            log.debug("counter row %r", row)
            if not row["Slip"] or row["Notes"] == "VOID":
                continue
            yield {
                "ref": row["Slip"],
                "channel": "counter",
                "received": _counter_time(row["Date"], row["Time"]),
                "type": row["Type"],
                "parcel": row["APN"],
                "address": row["Job address"],
                "applicant": row["Applicant"],
                "phone": row["Phone"],
                "valuation": row["Value"],
            }


CHANNELS = [("portal/*.jsonl", read_portal), ("counter/*.csv", read_counter)]


def read_inbox(inbox):
    for pattern, reader in CHANNELS:
        for path in sorted(glob.glob(os.path.join(inbox, pattern))):
            log.info("reading %s", os.path.basename(path))
            yield from reader(path)
