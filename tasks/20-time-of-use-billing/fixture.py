"""Writes the first month, then the second, then the ledger. Returns the bills and adjustments that are due."""

import contextlib
import sqlite3
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from bills import Bill, month_of_bills
from providers import write_readings
from world import DAY, PLANS, Cooperative, Tariff

from kit import write, write_csv

SCHEMA = """
CREATE TABLE document (
    number  INTEGER PRIMARY KEY,
    account TEXT NOT NULL,
    period  TEXT NOT NULL,     -- the month that it is for, as YYYYMM
    kind    TEXT NOT NULL,     -- invoice and debit_note charge the member; credit_note takes charges back;
                               -- payment is money received, and does not change what was charged
    cents   INTEGER NOT NULL,  -- with GST; only an invoice can be negative
    status  TEXT NOT NULL      -- posted, or draft (never sent, so it counts for nothing)
);
CREATE TABLE reversal (
    number INTEGER PRIMARY KEY REFERENCES document,  -- this document was cancelled, as if it had never been
    reason TEXT NOT NULL
);
"""


@dataclass(frozen=True)
class Truth:
    bills: dict[str, dict[str, Bill]]
    """By month and account."""
    revised: dict[str, Bill]
    billed: dict[str, Decimal]


def settings(tariff: Tariff) -> dict[str, str]:
    found = {item: f"{price / 100:.2f}" for item, price in tariff.prices.items()}
    for name, spans in tariff.hours.items():
        found[f"{name}_hours"] = ", ".join(
            f"{days} {start // 2:02}:{start % 2 * 30:02}-{end // 2:02}:{end % 2 * 30:02}" for days, start, end in spans
        )
    return found | ({"clock": "standard"} if tariff.plan == "HERITAGE" else {})


def write_records(inputs: Path, coop: Cooperative, stage: int) -> None:
    horizon = coop.season.second + (stage - 1) * 99 * DAY
    sections = []
    before: dict[str, dict[str, str]] = {}
    for tariff in coop.tariffs:
        if tariff.since < horizon:
            changed = [item for item in settings(tariff).items() if item not in before.get(tariff.plan, {}).items()]
            sections.append(f"[{tariff.name}]\n" + "".join(f"{key} = {value}\n" for key, value in changed))
            before[tariff.plan] = settings(tariff)
    write(
        inputs / "tariffs.ini", "; Cents, before GST. Supply is per day, and energy per kWh.\n\n" + "\n".join(sections)
    )

    rows = []
    for n, account in enumerate(coop.accounts):
        if account.moved_in < horizon:
            flags = ["DD"] * (n % 2) + ["HS"] * account.hardship + ["EHS"] * (n % 7 == 0)
            moved = [
                f"{day:%d/%m/%Y}" if day and day < horizon else "" for day in (account.moved_in, account.moved_out)
            ]
            rows.append([account.id, account.meter.id, account.plans[0][1], *moved, "|".join(flags)])
    write_csv(inputs / "accounts.csv", ["account", "meter", "plan", "moved_in", "moved_out", "flags"], sorted(rows))
    meters = [(m.id, m.serial, m.provider, m.multiplier) for m in coop.meters if stage > 1 or m.provider != "wattle"]
    write_csv(inputs / "meters.csv", ["meter", "serial", "provider", "multiplier"], sorted(meters))


def write_plan_changes(path: Path, coop: Cooperative) -> None:
    rows = []
    for n, account in enumerate(coop.accounts):
        rows += [(account.id, f"{day:%d/%m/%Y}", plan, "approved") for day, plan in account.plans[1:]]
        if n % 6 == 0:
            day = coop.season.second + n * DAY
            rows.append((account.id, f"{day:%d/%m/%Y}", PLANS[n // 6 % 4], "declined" if n % 4 else "pending"))
    write_csv(path, ["account", "effective", "plan", "status"], sorted(rows))


def write_samples(folder: Path, bills: dict[str, Bill], month: str) -> None:
    for account in [account for account, bill in bills.items() if not bill.hardship][:5]:
        bill = bills[account]
        lines = [f"MERRI VALE ENERGY    Tax invoice    {account}    {month}", ""]
        for (tariff, item), (quantity, rate, amount) in bill.lines.items():
            lines.append(f"{tariff:<22}{item:<10}{quantity:>10} @ {rate:>6.2f}c {amount:>9.2f}")
        write(
            folder / f"{account}.txt",
            "\n".join([*lines, f"{'GST':<53}{bill.gst:>9.2f}", f"{'Total':<53}{bill.total:>9.2f}\n"]),
        )


def write_ledger(path: Path, bills: dict[str, dict[str, Bill]]) -> dict[str, Decimal]:
    """Returns what each account was charged for the later month."""
    billed = {}
    with contextlib.closing(sqlite3.connect(path)) as ledger, ledger:
        ledger.executescript(SCHEMA)
        for month, due in bills.items():
            for n, (account, bill) in enumerate(due.items()):
                cents = int(bill.total * 100)
                note = 0 if bill.hardship else {1: 310 + n, 4: -250 - n}.get(n % 7, 0)
                billed[account] = bill.total + Decimal(note) / 100
                documents = [("invoice", cents + 900, "posted")] * (n % 5 == 0) + [("invoice", cents, "posted")]
                documents += [("debit_note" if note > 0 else "credit_note", abs(note), "posted")] * bool(note)
                documents += [("credit_note", 1500, "draft")] * (n % 6 == 2) + [("payment", 5000, "posted")] * (n % 2)
                for k, document in enumerate(documents):
                    row = account, month.replace("-", ""), *document
                    number = ledger.execute("INSERT INTO document VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid
                    if k == 0 and n % 5 == 0:
                        ledger.execute("INSERT INTO reversal VALUES (?, 'keyed wrongly')", (number,))
    return billed


def generate(out: Path, seed: int, stage: int, edge: bool) -> Truth | None:
    coop, inputs = Cooperative(seed, edge), out / "inputs"
    first, second = coop.season.first, coop.season.second
    if stage == 3:
        bills = {f"{month:%Y-%m}": month_of_bills(coop, month) for month in (first, second)}
        return Truth(bills, month_of_bills(coop, second, corrected=True), write_ledger(inputs / "ledger.db", bills))
    write_records(inputs, coop, stage)
    write_readings(inputs / "readings", coop, stage)
    if stage == 1:
        write_csv(inputs / "holidays.csv", ["date", "name", "observed_in"], sorted(coop.holidays))
        write_samples(inputs / "samples", month_of_bills(coop, first), f"{first:%B %Y}")
    else:
        write_plan_changes(inputs / "plan_changes.csv", coop)
        write(inputs / "docs/changes.md", Path(__file__).with_name("changes.md").read_bytes())
    return None
