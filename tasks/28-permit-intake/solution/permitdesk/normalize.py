"""Turns what people type into what the register shows. Bad values raise ValueError with the reject reason."""

import functools
import re
from decimal import Decimal

from . import settings


def text(value: str) -> str:
    return " ".join(value.split())


def parcel(value: str) -> str:
    typed = value.strip()
    parts = re.fullmatch(r"(\d{1,3})[-. ](\d{1,2})[-. ](\d{1,3})", typed) or re.fullmatch(
        r"(\d{3})(\d\d)(\d{3})", typed
    )
    if not parts:
        raise ValueError("bad_parcel")
    return "{:0>3}-{:0>2}-{:0>3}".format(*parts.groups())


def money(value: object) -> Decimal:
    parts = re.fullmatch(r"(\d+(?:\.\d+)?)(k?)", re.sub(r"[$,\s]", "", str(value).lower()))
    if not parts or not Decimal(parts[1]):
        raise ValueError("bad_valuation")
    return (Decimal(parts[1]) * (1000 if parts[2] else 1)).quantize(Decimal("0.01"))


def phone(value: str | None) -> str:
    digits = re.sub(r"\D", "", (value or "").lower().partition("x")[0])[-10:]
    return digits and f"{digits[:3]}-{digits[3:6]}-{digits[6:]}"


def license_number(value: str | None) -> int:
    """Zero if there is no contractor."""
    return int(re.sub(r"\D", "", value or "") or 0)


@functools.cache
def _aliases() -> dict[str, str]:
    types = settings.read_ini(settings.OFFICE / "types.ini")
    return {alias.strip(): name for name in types.sections() for alias in [name, *types[name]["aliases"].split(",")]}


def permit_type(value: str) -> str:
    if name := _aliases().get(text(value).lower()):
        return name
    raise ValueError("bad_type")
