"""Permit and plan review fees."""

import datetime
import glob
import logging
from decimal import Decimal

from . import settings

log = logging.getLogger(__name__)

CENT = Decimal("0.01")


class Schedule:
    tiers = {}

    def __init__(self, path):
        ini = settings.read_ini(path)
        head = ini["schedule"]
        self.effective = datetime.date.fromisoformat(head["effective"])
        self.reviewed = [name.strip() for name in head["plan_review"].split(",")]
        self.percent = Decimal(head["review_percent"])
        for name in ini.sections():
            if name != "schedule":
                self.tiers[name] = sorted(ini[name].items())

    def permit_fee(self, kind, valuation):
        fee = None
        for threshold, amounts in self.tiers[kind]:
            base, step = [Decimal(amount) for amount in amounts.split(",")]
            log.debug("%s %s: tier %s base %s step %s", kind, valuation, threshold, base, step)
            if valuation > int(threshold):
                fee = base + step * ((valuation - int(threshold)) // 1000)
        return fee.quantize(CENT)

    def review_fee(self, kind, permit_fee):
        if kind not in self.reviewed:
            return Decimal("0.00")
        return (permit_fee * self.percent / 100).quantize(CENT)


def schedule_for(filed):
    schedules = [Schedule(path) for path in sorted(glob.glob(settings.office_file("fees-*.ini")))]
    return [schedule for schedule in schedules if schedule.effective <= filed][-1]


def assess(kind, valuation, filed):
    """Returns (permit fee, review fee)."""
    schedule = schedule_for(filed)
    permit_fee = schedule.permit_fee(kind, valuation)
    return permit_fee, schedule.review_fee(kind, permit_fee)
