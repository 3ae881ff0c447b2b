"""The metering authority's register of corrections."""

import random
from datetime import datetime, timedelta

from world import Cooperative, Notice, Season

from kit import App, Request, Response

PAGE = 12
GUIDE = """\
Metering corrections register

GET /notices         The notices, a page at a time and in no useful order. "next" is the next page's path, or null.
GET /notices/{id}    What one notice says.

Only notices whose status is "final" have effect. Apply them in the order in which they were issued, each to the
readings as the earlier ones left them. The register covers other retailers' meters too.

A notice is about one channel of one meter: "import" is energy used, and "export" is energy exported. It covers the half
hours from "from" up to but not including "to". Energy is in watt-hours as the meter reports it, before any multiplier.

  replace   "wh" has the true reading of each half hour. These are actual readings, even where there was none before.
  scale     The meter ran fast or slow. Multiply each half hour's reading by "factor", and round to a whole watt-hour,
            halves up. A half hour with no reading still has none.
  void      The readings cannot be trusted. These half hours now have no reading.
"""


def particulars(notice: Notice, season: Season) -> dict[str, object]:
    start, end = (f"{season.utc(slot):%Y-%m-%dT%H:%M:%SZ}" for slot in (notice.slots.start, notice.slots.stop))
    found: dict[str, object] = {"kind": notice.kind, "channel": notice.channel, "from": start, "to": end}
    if notice.kind == "replace":
        found["wh"] = notice.values
    elif notice.kind == "scale":
        found["factor"] = f"{notice.permille / 1000:.3f}"
    return found


def corrections(seed: int, edge: bool) -> App:
    coop, rng = Cooperative(seed, edge), random.Random(seed)
    notices = [(notice.meter.id, notice) for notice in coop.notices] + [("6100000017", coop.notices[0])]
    listing, details = [], {}
    for n, number in enumerate(rng.sample(range(1000, 9999), len(notices))):
        meter, notice = notices[n]
        issued = datetime.combine(coop.season.second, datetime.min.time()) + timedelta(days=34, hours=7 * n)
        listing.append(
            {"id": f"N{number}", "meter": meter, "status": notice.status, "issued": f"{issued.isoformat()}Z"}
        )
        details[f"/notices/N{number}"] = listing[-1] | particulars(notice, coop.season)
    listing.sort(key=lambda entry: entry["id"])
    pages = {str(n // PAGE + 1): listing[n : n + PAGE] for n in range(0, len(listing), PAGE)}

    def answer(request: Request) -> Response:
        page = request.query.get("page", "1")
        if request.path == "/":
            return Response(200, GUIDE.encode(), {"Content-Type": "text/plain"})
        if request.path == "/notices" and page in pages:
            following = f"/notices?page={int(page) + 1}" if int(page) < len(pages) else None
            return Response.of_json({"notices": pages[page], "next": following})
        if request.path in details:
            return Response.of_json(details[request.path])
        return Response.of_json({"error": "not found; see /"}, 404)

    return answer
