"""The authority's corrections, and what they mean for the books."""

import contextlib
import json
import sqlite3
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path
from typing import Any
from urllib.request import urlopen

from billing.readings import HALF_HOUR, Readings
from billing.records import Account

CHARGED = """
SELECT account, sum(CASE kind WHEN 'credit_note' THEN -cents ELSE cents END) FROM document
WHERE period = ? AND kind != 'payment' AND status = 'posted' AND number NOT IN (SELECT number FROM reversal)
GROUP BY account
"""


def get(url: str) -> Any:
    with urlopen(url, timeout=60) as response:
        return json.load(response)


def correct(readings: Readings, service: str) -> None:
    notices, path = [], "/notices"
    while path:
        page = get(service + path)
        notices += [entry for entry in page["notices"] if entry["status"] == "final"]
        path = page["next"]
    for entry in sorted(notices, key=lambda entry: entry["issued"]):
        notice = get(f"{service}/notices/{entry['id']}")
        series = readings[notice["meter"], notice["channel"]]
        start, end = (int(datetime.fromisoformat(notice[name]).timestamp()) for name in ("from", "to"))
        for n, moment in enumerate(range(start, end, HALF_HOUR)):
            if notice["kind"] == "replace":
                series[moment] = Decimal(notice["wh"][n])
            elif notice["kind"] == "void":
                series.pop(moment, None)
            elif moment in series:
                series[moment] = (series[moment] * Decimal(notice["factor"])).quantize(Decimal(1), ROUND_HALF_UP)


def charged(path: Path, month: str) -> dict[str, Decimal]:
    with contextlib.closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as ledger:
        return {account: Decimal(cents) / 100 for account, cents in ledger.execute(CHARGED, [month.replace("-", "")])}


def adjustment(account: Account, billed: Decimal, revised: Decimal) -> list[str]:
    difference = revised - billed
    if difference <= 0:
        action = "credit" if difference else "none"
    elif account.hardship or difference < 2:
        action, difference = "waived", Decimal()
    else:
        action = "debit"
    return [account.id, f"{billed:.2f}", f"{revised:.2f}", f"{difference:.2f}", action]
