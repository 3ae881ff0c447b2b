"""Closes a period, settling what earlier ones got wrong."""

from collections import Counter
from pathlib import Path

from .books import PERIODS, STAFF, Period
from .pay import Known


class Refusal(Exception):
    pass


def path_of(period: Period) -> Path:
    return Path("ledger", f"{period.name}.txt")


def close(period: Period) -> None:
    earlier = [other for other in PERIODS.values() if other.first < period.first]
    if path_of(period).exists():
        raise Refusal(f"{period.name} is already closed")
    paid_before: Counter[str] = Counter()
    for other in earlier:
        if not path_of(other).exists():
            raise Refusal(f"close {other.name} first")
        for line in path_of(other).read_text("ascii").splitlines():
            if line.startswith("D"):
                paid_before[line[1:6]] += int(line[25:34])

    known = Known(period.cutoff)
    details, total, figure = [], 0, 0
    for employee in sorted(STAFF):
        gross = known.pay(employee, period).gross
        balance = sum(known.pay(employee, other).gross for other in earlier) - paid_before[employee]
        adjustment = max(balance, -(gross // 10))
        paid, sign = gross + adjustment, "-" if adjustment < 0 else "+"
        if gross or balance:
            details.append(f"D{employee}{gross:09}{abs(adjustment):09}{sign}{paid:09}{adjustment - balance:09}")
            total += paid
            figure += int(employee[1:]) * paid
    header = f"H{period.name:10}{period.payday:%d%m%Y}TALLOWWOOD"
    trailer = f"T{len(details):05}{total:011}{figure % 999983:06}"
    path_of(period).write_bytes("".join(f"{record:60}\r\n" for record in [header, *details, trailer]).encode("ascii"))
