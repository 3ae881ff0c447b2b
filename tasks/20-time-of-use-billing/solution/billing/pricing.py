"""Works out one account's bill."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from billing.readings import HALF_HOUR, Readings, Series
from billing.records import LOCAL, Account, Records, Tariff


@dataclass
class Usage:
    """What was used while one tariff section applied."""

    tariff: Tariff
    quantities: dict[str, Decimal] = field(default_factory=lambda: defaultdict(Decimal))
    highest: Decimal = Decimal()
    estimated: Decimal = Decimal()


def to_cents(dollars: Decimal) -> Decimal:
    return dollars.quantize(Decimal("0.01"), ROUND_HALF_UP)


def midnight(day: date) -> int:
    return int(datetime.combine(day, time(), LOCAL).timestamp())


def estimate(used: Series, start: datetime) -> Decimal:
    for weeks in range(1, 5):
        earlier = start - timedelta(weeks=weeks)
        moment = int(earlier.timestamp())
        happened = datetime.fromtimestamp(moment, LOCAL).time() == earlier.time()
        if happened and moment in used:
            return used[moment]
    return Decimal()


def measure(account: Account, days: list[date], records: Records, readings: Readings) -> list[Usage]:
    used, exported = readings[account.meter, "import"], readings[account.meter, "export"]
    to_kwh = Decimal(records.meters[account.meter]["multiplier"]) / 1000
    usages: dict[str, Usage] = {}
    for day in days:
        tariff = records.tariff(account, day)
        usage = usages.setdefault(tariff.name, Usage(tariff))
        usage.quantities["supply"] += 1
        for moment in range(midnight(day), midnight(day + timedelta(days=1)), HALF_HOUR):
            start = datetime.fromtimestamp(moment, LOCAL)
            period = tariff.period(start, records.is_workday(day))
            energy = (used[moment] if moment in used else estimate(used, start)) * to_kwh
            usage.quantities[period] += energy
            usage.quantities["feed_in"] += exported.get(moment, 0) * to_kwh
            if moment not in used:
                usage.estimated += energy
            elif period == "peak":
                usage.highest = max(usage.highest, energy)
    return list(usages.values())


def bill(account: Account, month: str, records: Records, readings: Readings) -> dict[str, Any] | None:
    days = [date.fromisoformat(f"{month}-01") + timedelta(days=n) for n in range(31)]
    days = [day for day in days if day.month == days[0].month and account.moved_in <= day < account.moved_out]
    if not days:
        return None
    usages = measure(account, days, records, readings)
    lines: list[dict[str, Any]] = []
    for usage in usages:
        rates = dict(usage.tariff.settings)
        if account.hardship:
            rates["peak"] = rates["shoulder"]
        else:
            usage.quantities["demand"] = 2 * usage.highest * usage.quantities["supply"]
        for item, quantity in usage.quantities.items():
            if quantity and item in rates:
                amount = to_cents(quantity * Decimal(rates[item]) / (-100 if item == "feed_in" else 100))
                priced = {"quantity": quantity, "rate": rates[item], "amount": amount}
                lines.append({"tariff": usage.tariff.name, "item": item, **priced})
    gst = to_cents(sum(line["amount"] for line in lines if line["item"] != "feed_in") / Decimal(10))
    return {
        "account": account.id,
        "month": month,
        "lines": lines,
        "estimated_kwh": sum(usage.estimated for usage in usages),
        "gst": gst,
        "total": sum(line["amount"] for line in lines) + gst,
    }
