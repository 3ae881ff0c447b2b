"""The bills that are due, in whole numbers, from the world's own readings."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from world import DAY, Account, Cooperative, Meter, Readings, Tariff


@dataclass(frozen=True)
class Bill:
    lines: dict[tuple[str, str], tuple[Decimal, Decimal, Decimal]]
    """By tariff and item: quantity, rate and amount."""
    gst: Decimal
    total: Decimal
    estimated_kwh: Decimal
    hardship: bool
    has_gaps: bool


def nearest(number: int, unit: int) -> int:
    return (2 * number + unit) // (2 * unit)


def known(coop: Cooperative, meter: Meter, corrected: bool) -> dict[str, Readings]:
    channels = {
        name: {slot: value for slot, value in readings.items() if slot not in meter.gaps}
        for name, readings in (("import", meter.used), ("export", meter.exported))
    }
    for notice in coop.notices:
        if corrected and notice.meter is meter and notice.status == "final":
            readings = channels[notice.channel]
            old = {slot: readings.pop(slot) for slot in notice.slots if slot in readings}
            if notice.kind == "replace":
                readings.update(zip(notice.slots, notice.values, strict=True))
            elif notice.kind == "scale":
                readings.update({slot: nearest(value * notice.permille, 1000) for slot, value in old.items()})
    return channels


def period(coop: Cooperative, tariff: Tariff, slot: int) -> str:
    day = coop.season.local[slot].date()
    free = day.weekday() > 4 or any(
        day == when and ("VIC" in where or where == "all") for when, _, where in coop.holidays
    )
    half = slot % 48 if tariff.plan == "HERITAGE" else coop.season.local[slot].hour * 2 + slot % 2
    for name, spans in tariff.hours.items():
        for days, start, end in spans:
            if days != ("workdays" if free else "restdays") and (half - start) % 48 < ((end - start) % 48 or 48):
                return name
    return "shoulder"


def bill(coop: Cooperative, account: Account, month: date, corrected: bool) -> Bill | None:
    local, meter = coop.season.local, account.meter
    channels = known(coop, meter, corrected)
    used = channels["import"]
    by_clock = {local[slot]: used.get(slot) for slot in reversed(coop.season.slots)}
    by_day = defaultdict(list)
    for slot in coop.season.slots:
        if local[slot].month == month.month and account.moved_in <= local[slot].date() < (
            account.moved_out or date.max
        ):
            by_day[local[slot].date()].append(slot)

    # Quantities are in thousandths.
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    estimated = 0
    for day, slots in by_day.items():
        plan = [plan for since, plan in account.plans if since <= day][-1]
        tariff = [tariff for tariff in coop.tariffs if tariff.plan == plan and tariff.since <= day][-1]
        count = counts[tariff.name]
        count["supply"] += 1000
        for slot in slots:
            history = (by_clock.get(local[slot] - 7 * weeks * DAY) for weeks in range(1, 5))
            energy = used[slot] if slot in used else next((value for value in history if value is not None), 0)
            count[item := period(coop, tariff, slot)] += energy * meter.multiplier
            count["feed_in"] += channels["export"].get(slot, 0) * meter.multiplier
            if slot not in used:
                estimated += energy * meter.multiplier
            elif item == "peak" and not account.hardship:
                count["watts"] = max(count["watts"], 2 * energy * meter.multiplier)

    lines, taxable, total = {}, 0, 0
    for tariff in coop.tariffs:
        count = counts[tariff.name]
        count["demand"] = count["watts"] * count["supply"] // 1000
        for item in tariff.prices:
            price = tariff.prices["shoulder" if account.hardship and item == "peak" else item]
            amount = nearest(count[item] * price, 100_000) * (-1 if item == "feed_in" else 1)
            taxable += max(amount, 0)
            total += amount
            if count[item]:
                lines[tariff.name, item] = Decimal(count[item]) / 1000, Decimal(price) / 100, Decimal(amount) / 100
    gst = nearest(taxable, 10)
    figures = Decimal(gst) / 100, Decimal(total + gst) / 100, Decimal(estimated) / 1000
    return Bill(lines, *figures, account.hardship, bool(meter.gaps) and month == coop.season.second) if lines else None


def month_of_bills(coop: Cooperative, month: date, corrected: bool = False) -> dict[str, Bill]:
    return {account.id: due for account in coop.accounts if (due := bill(coop, account, month, corrected))}
