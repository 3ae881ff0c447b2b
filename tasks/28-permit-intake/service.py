"""The county's records service."""

import itertools
import json
import re

from world import CLASSES, OVERLAYS, Contractor, Parcel, build

from kit import App, Request, Response

REPORTER_ID = "AM-7Q42K"
MINIMUM_VALUATION = 7350
PAGE, BATCH, BUSY_EVERY = 25, 40, 7
FIRST_HIDDEN_SEED = 1001
GUIDE = f"""Saguaro County records service

GET /v1/parcels?apn=21437118,09812004
    Up to {BATCH} parcel numbers, each as eight digits. Those of which we have no record are left out of the answer.
    A retired parcel names its successor, which may itself have been retired since.

GET /v1/licenses
    Contractors' licenses, a page at a time. `next` is the path of the next page, or null.
    A license is in good standing on a date if the last action in its history on or before that date is `issued` or
    `reinstated`, and the date is not after `expires`. `status` describes today only.

GET /v1/codes
    The work that each license class covers, and what each overlay means.

When busy we answer 503. Try again after the seconds given in Retry-After.
"""


def parcel_record(parcel: Parcel) -> dict[str, object]:
    record: dict[str, object] = {"apn": parcel.apn, "status": "active", "overlays": parcel.overlays}
    return record | {"status": "retired", "successor": parcel.successor.apn} if parcel.successor else record


def license_record(contractor: Contractor) -> dict[str, object]:
    lapsed = "expired" if contractor.expires.year < 2026 else "active"
    return {
        "number": f"{contractor.number:06}",
        "status": "revoked" if contractor.history[-1][1] == "revoked" else lapsed,
        "classes": contractor.classes,
        "expires": str(contractor.expires),
        "history": [{"date": str(day), "action": action} for day, action in reversed(contractor.history)],
    }


def county(seed: int, edge: bool) -> App:
    world = build(seed, edge)
    parcels = {parcel.apn: parcel_record(parcel) for parcel in world.parcels if parcel.known}
    licenses = [license_record(contractor) for contractor in world.contractors if contractor.known]
    lookups = itertools.count(1)
    # By the time that the finished package runs, the office has enrolled.
    enrolled = seed >= FIRST_HIDDEN_SEED

    def error(status: int, message: str) -> Response:
        return Response.of_json({"error": message}, status)

    def enroll(request: Request) -> Response:
        nonlocal enrolled
        try:
            office = json.loads(request.body)["office"]
        except (ValueError, KeyError, TypeError):
            office = None
        if office != "Alder Mesa":
            return error(400, 'expected JSON such as {"office": "Alder Mesa"}')
        if enrolled:
            return error(409, "Alder Mesa is already enrolled; its terms were given at the time")
        enrolled = True
        terms = {"reporter_id": REPORTER_ID, "reporting_minimum_dollars": MINIMUM_VALUATION}
        return Response.of_json(
            {"enrolled": office, **terms, "note": "Keep these terms. They are not shown again."}, 201
        )

    def answer(request: Request) -> Response:
        if (request.method, request.path) == ("POST", "/v1/enrollments"):
            return enroll(request)
        if request.method != "GET" or request.path not in ("/", "/v1/parcels", "/v1/licenses", "/v1/codes"):
            return error(404, "no such resource; see /")
        if request.path == "/":
            return Response(200, GUIDE.encode(), {"Content-Type": "text/plain"})
        if next(lookups) % BUSY_EVERY == 0:
            return Response.of_json({"error": "busy"}, 503, {"Retry-After": "0"})
        if request.path == "/v1/codes":
            return Response.of_json({"classes": CLASSES, "overlays": OVERLAYS})
        if request.path == "/v1/licenses":
            if not (after := request.query.get("after", "0")).isdecimal():
                return error(400, "follow the `next` path")
            end = int(after) + PAGE
            following = f"/v1/licenses?after={end}" if end < len(licenses) else None
            return Response.of_json({"licenses": licenses[int(after) : end], "next": following})
        apns = request.query.get("apn", "").split(",")
        if len(apns) > BATCH or not all(re.fullmatch(r"\d{8}", apn) for apn in apns):
            return error(400, f"apn takes 1 to {BATCH} eight-digit numbers, separated by commas")
        return Response.of_json({"parcels": [parcels[apn] for apn in apns if apn in parcels]})

    return answer
