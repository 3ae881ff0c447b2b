"""What each report should say, read off the world."""

from collections import Counter
from collections.abc import Collection
from datetime import date
from decimal import Decimal

from world import CLASSES, WORKDAYS, Application, Step, World

from fixture import file_of
from service import MINIMUM_VALUATION, REPORTER_ID

type Row = dict[str, str]

PLAIN = str.maketrans("ÉÑÖ’", "ENO'")


def dollars(cents: int) -> str:
    return f"{Decimal(cents) / 100:.2f}"


def dashed(apn: str) -> str:
    return f"{apn[:3]}-{apn[3:5]}-{apn[5:]}"


def numbered(world: World, late: Collection[str] = ()) -> list[tuple[Row, Application]]:
    """The register, if the `late` files missed the first run."""
    serials: Counter[int] = Counter()
    rows = []
    for application in sorted(world.applications, key=lambda one: file_of(one.first) in late):
        one, filed = application.latest, application.filed
        serials[filed.year] += 1
        private = {"address": one.address, "applicant": " ".join(one.name), "phone": one.phone}
        row = {
            "number": f"{filed.year}-{serials[filed.year]:04}",
            "ref": one.ref,
            "channel": one.channel,
            "filed": str(filed),
            "type": one.kind,
            "parcel": dashed(one.parcel.apn),
            **(dict.fromkeys(private, "WITHHELD") if one.confidential else private),
            "valuation": dollars(one.cents),
            "permit_fee": dollars(application.fees()[0]),
            "review_fee": dollars(application.fees()[1]),
            "revision": str(one.revision),
        }
        rows.append((row, application))
    return sorted(rows, key=lambda pair: pair[0]["number"])


def register(world: World, late: Collection[str] = ()) -> list[Row]:
    return [row for row, _ in numbered(world, late)]


def rejects(world: World) -> list[tuple[str, str, str]]:
    bad = [one for one in world.submissions if one.flaw not in ("", "skipped")]
    return [(file_of(one), "" if one.flaw == "unreadable" else one.ref, one.flaw) for one in bad]


def findings(application: Application) -> list[str]:
    one, found = application.latest, []
    overlays = set(one.parcel.current.overlays if one.parcel.known else [])
    needed = {
        "building": ["SITE_PLAN", "DRAWINGS"] + ["ELEVATION"] * bool(overlays & {"AE", "AO"}),
        "electrical": ["ONE_LINE"] * (one.cents > 500_000),
        "plumbing": [],
        "solar": ["SITE_PLAN", "ONE_LINE"],
        "demolition": ["SITE_PLAN", "ASBESTOS"],
    }[one.kind]
    if "HD" in overlays and one.kind in ("building", "demolition"):
        needed.append("HISTORIC")
    if not one.parcel.known:
        found.append("PARCEL_UNKNOWN")
    if not one.contractor:
        if one.kind in ("solar", "demolition") or one.cents > 5_000_000:
            found.append("CONTRACTOR_REQUIRED")
        else:
            needed.append("AFFIDAVIT")
    elif not one.contractor.known:
        found.append("LICENSE_UNKNOWN")
    else:
        if one.contractor.barred[0] <= application.filed <= one.contractor.barred[1]:
            found.append("LICENSE_INACTIVE")
        if all(one.kind not in CLASSES[name] for name in one.contractor.classes):
            found.append("LICENSE_CLASS")
    return sorted(found + [f"DOC_{name}" for name in needed if name not in one.documents])


def screening(world: World) -> list[Row]:
    return [
        row
        | {
            "current_parcel": dashed(one.latest.parcel.current.apn) if one.latest.parcel.known else "",
            "findings": ";".join(findings(one)),
        }
        for row, one in numbered(world)
    ]


def status(world: World, as_of: date) -> list[Row]:
    rows = []
    for row, one in numbered(world):
        if one.filed > as_of:
            continue
        steps = [Step(one.filed, "", "received"), *(step for step in one.steps if step.day <= as_of)]
        ends = [step.day for step in steps[1:]] + [as_of]
        ours = [
            (step.day, end) for step, end in zip(steps, ends, strict=True) if step.status in ("received", "in_review")
        ]
        used = sum(start < day <= end for start, end in ours for day in WORKDAYS)
        balance = sum(one.fees()) - sum(cents for day, cents in one.payments if day <= as_of)
        state, waiting_on = steps[-1].status, steps[-1].waiting_on
        if state == "ready" and balance > 0:
            state, waiting_on = "awaiting_payment", "applicant"
        late = state in ("received", "in_review") and used > {"building": 20, "demolition": 10}.get(one.latest.kind, 5)
        clock = {"days_used": str(used), "overdue": "yes" if late else "no"}
        rows.append(row | clock | {"status": state, "waiting_on": waiting_on, "balance": dollars(balance)})
    return rows


def county_return(world: World, month: date) -> list[str]:
    details, total = {}, 0
    for row, one in numbered(world):
        issued = [step.day for step in one.steps if step.status == "issued" and step.day.replace(day=1) == month]
        parcel, kind, value = one.latest.parcel, one.latest.kind, one.latest.cents // 100
        if issued and value >= MINIMUM_VALUATION:
            flag = "S" if parcel.successor else " " if parcel.known else "U"
            category = {"building": 10, "solar": 35, "demolition": 90}.get(kind, 20)
            text = f"{row['applicant']:20.20}{row['address']:34.34}".upper().translate(PLAIN)
            figures = f"{issued[0]:%m%d%Y}{category}{value:09}{sum(one.fees()):08}"
            details[parcel.current.apn, row["number"]] = f"D{parcel.current.apn}{flag}{row['number']}{figures}{text}"
            total += value * (kind != "demolition")
    records = [f"H{REPORTER_ID:10}{month:%Y%m}", *(details[key] for key in sorted(details))]
    return [record.ljust(100) for record in [*records, f"T{len(details):05}{total:012}"]]
