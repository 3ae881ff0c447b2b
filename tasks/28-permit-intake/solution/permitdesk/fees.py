"""Permit and plan review fees."""

import functools
import math
from configparser import ConfigParser
from datetime import date
from decimal import ROUND_HALF_UP, Decimal

from . import settings

CENT = Decimal("0.01")
SOLAR_CAP, SOLAR_CAP_FROM = Decimal("225.00"), date(2025, 2, 18)


@functools.cache
def schedules() -> dict[date, ConfigParser]:
    found = map(settings.read_ini, settings.OFFICE.glob("fees-*.ini"))
    return {date.fromisoformat(schedule["schedule"]["effective"]): schedule for schedule in found}


def assess(kind: str, valuation: Decimal, filed: date) -> tuple[Decimal, Decimal]:
    """The permit fee and the review fee."""
    schedule = schedules()[max(effective for effective in schedules() if effective <= filed)]
    threshold = max(int(tier) for tier in schedule[kind] if valuation > int(tier))
    base, step = map(Decimal, schedule[kind][str(threshold)].split(","))
    fee = base + step * math.ceil((valuation - threshold) / 1000)
    if kind == "solar" and filed >= SOLAR_CAP_FROM:
        fee = min(fee, SOLAR_CAP)
    head = schedule["schedule"]
    percent = Decimal(head["review_percent"]) if kind in map(str.strip, head["plan_review"].split(",")) else 0
    return fee.quantize(CENT), (fee * percent / 100).quantize(CENT, ROUND_HALF_UP)
