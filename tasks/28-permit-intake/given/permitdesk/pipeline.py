"""Inbox to database."""

import logging

from . import fees, normalize, readers, workdays

log = logging.getLogger(__name__)


def clean(raw):
    application = dict(raw)
    application["type"] = normalize.permit_type(raw["type"])
    application["parcel"] = normalize.parcel(raw["parcel"])
    application["valuation"] = normalize.money(raw["valuation"])
    application["phone"] = normalize.phone(raw["phone"])
    application["applicant"] = normalize.text(raw["applicant"]).title()
    application["address"] = normalize.text(raw["address"])
    application["filed"] = workdays.filing_date(raw["received"])
    application["permit_fee"], application["review_fee"] = fees.assess(
        application["type"], application["valuation"], raw["received"].date()
    )
    return application


def intake(inbox, store):
    added = 0
    for raw in readers.read_inbox(inbox):
        application = clean(raw)
        application["number"] = store.next_number(application["received"].year)
        log.info("%s is %s", application["ref"], application["number"])
        store.save(application)
        added += 1
    store.commit()
    return added
