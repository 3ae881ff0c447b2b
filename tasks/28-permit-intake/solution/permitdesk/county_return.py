"""The assessor's monthly return."""

import unicodedata

from . import county, review
from .model import Application
from .reports import OUTPUT

# The terms of our enrollment.
REPORTER_ID = "AM-7Q42K"
MINIMUM_VALUATION = 7350

CATEGORIES = {"building": 10, "electrical": 20, "plumbing": 20, "solar": 35, "demolition": 90}


def text(value: str, width: int) -> str:
    plain = unicodedata.normalize("NFKD", value.replace("’", "'")).encode("ascii", "ignore").decode()
    return plain.upper()[:width].ljust(width)


def write(applications: list[Application], month: str) -> None:
    issued = {
        ref: entry.day
        for ref, entries in review.read_log().items()
        for entry in entries
        if entry.action == "ISSUE" and f"{entry.day:%Y-%m}" == month
    }
    permits = [one for one in applications if one.ref in issued and one.value >= MINIMUM_VALUATION]
    parcels = county.current_parcels(permit.parcel for permit in permits)
    details = []
    for permit in permits:
        apn, flag = permit.parcel.replace("-", ""), "U"
        if record := parcels.get(permit.parcel):
            apn, flag = record["apn"], " " if record["apn"] == apn else "S"
        details.append(
            f"D{apn}{flag}{permit.number}{issued[permit.ref]:%m%d%Y}{CATEGORIES[permit.type]}{int(permit.value):09}"
            f"{int(sum(permit.charges) * 100):08}{text(permit.applicant, 20)}{text(permit.address, 34)}"
        )
    details.sort(key=lambda line: (line[1:9], line[10:19]))
    total = sum(int(permit.value) for permit in permits if permit.type != "demolition")
    records = [f"H{REPORTER_ID:<10}{month.replace('-', '')}", *details, f"T{len(details):05}{total:012}"]
    OUTPUT.mkdir(exist_ok=True)
    (OUTPUT / f"return-{month}.txt").write_bytes("".join(f"{record:<100}\r\n" for record in records).encode("ascii"))
