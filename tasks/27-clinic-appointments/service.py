"""The trust's texting gateway. The agent registers by hand, so its answer is the same for every seed."""

import json

from kit import App, Request, Response

CAMPAIGN = "CMP-7Q4M-2209"
OPENING = "Larkfield Physio:"
ENDING = "Opt out: STOP 6142"
LONGEST = 140
USAGE = b"""Larkfield text gateway

POST /campaigns with a JSON object: {"department": "...", "purpose": "..."}
The answer has the campaign's reference and the conditions for its texts. Registering twice does no harm.
"""


def gateway(seed: int, edge: bool) -> App:
    def answer(request: Request) -> Response:
        if (request.method, request.path) != ("POST", "/campaigns"):
            return Response(200 if request.path == "/" else 404, USAGE, {"Content-Type": "text/plain"})
        try:
            form = json.loads(request.body)
            known = (form["department"], form["purpose"]) == ("physiotherapy", "rebooking")
        except (ValueError, KeyError, TypeError):
            return Response.of_json({"error": "expected a JSON object with department and purpose"}, 400)
        if not known:
            return Response.of_json({"error": "that department has no approval for that purpose"}, 422)
        conditions = {"body_starts_with": OPENING, "body_ends_with": ENDING, "body_max_characters": LONGEST}
        return Response.of_json({"campaign": CAMPAIGN, "conditions": conditions}, 201)

    return answer
