"""Inbox to database."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from . import normalize, readers
from .model import Application
from .store import Store


def clean(raw: Application) -> Application:
    return replace(
        raw,
        type=normalize.permit_type(raw.type),
        parcel=normalize.parcel(raw.parcel),
        valuation=str(normalize.money(raw.valuation)),
        phone=normalize.phone(raw.phone),
        applicant=normalize.text(raw.applicant),
        address=normalize.text(raw.address),
    )


def intake(inbox: Path, store: Store) -> list[tuple[str, str, str]]:
    """Returns the rejects."""
    accepted, rejects = [], []
    for file, raw in readers.read_inbox(inbox):
        if raw is None:
            rejects.append((file, "", "unreadable"))
            continue
        try:
            accepted.append(clean(raw))
        except ValueError as error:
            rejects.append((file, raw.ref, str(error)))

    known = {application.ref: application for application in store.applications()}
    serials = Counter(application.filed.year for application in known.values())
    for new in sorted(accepted, key=lambda one: (one.revision, one.received, one.ref)):
        if not (old := known.get(new.ref)):
            year = new.filed.year
            serials[year] += 1
            known[new.ref] = replace(new, number=f"{year}-{serials[year]:04}")
        elif new.revision > old.revision:
            known[new.ref] = replace(new, number=old.number, received=old.received)
    store.save(known.values())
    return rejects
