"""Turns what people type into what the register shows. Bad values raise ValueError."""

import logging
import re
from decimal import Decimal

from . import settings

log = logging.getLogger(__name__)

_aliases = {}


def text(value):
    return (value or "").strip().replace("  ", " ")


def parcel(value):
    digits = re.sub(r"\D", "", value)
    log.debug("parcel %r -> digits %r", value, digits)
    if not digits or len(digits) > 8:
        raise ValueError("not a parcel number: %r" % value)
    digits = digits.zfill(8)
    return "%s-%s-%s" % (digits[:3], digits[3:5], digits[5:])


def money(value):
    cleaned = str(value).strip().lower().replace("$", "").replace(",", "")
    log.debug("money %r -> %r", value, cleaned)
    if cleaned.endswith("k"):
        cleaned = cleaned[:-1] + "000"
    return Decimal("%.2f" % float(cleaned))


def phone(value):
    digits = re.sub(r"\D", "", value or "")
    log.debug("phone %r -> digits %r", value, digits)
    if not digits:
        return ""
    digits = digits[-10:]  # loses the country code
    return "%s-%s-%s" % (digits[:3], digits[3:6], digits[6:])


def permit_type(value):
    if not _aliases:
        types = settings.read_ini(settings.office_file("types.ini"))
        for name in types.sections():
            _aliases[name] = name
            for alias in types[name]["aliases"].split(","):
                _aliases[alias.strip()] = name
    wanted = text(value).lower()
    for alias, name in _aliases.items():
        log.debug("type %r: trying %r", value, alias)
        if wanted.startswith(alias):
            return name
    # TODO: ask what to do here. Most things are building permits.
    log.warning("unknown type %r, assuming building", value)
    return "building"
