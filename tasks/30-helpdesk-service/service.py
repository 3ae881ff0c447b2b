"""Operations' service catalogue. Its answer to a registration is the only place that shows the service terms."""

import json
import random

from world import FIRST_REPLY_MINUTES

from kit import App, Request, Response

TEAMS = ["Warehouse", "Web Shop", "Customer Insight", "Workshop", "Finance", "Customer Care", "Operations"]
INDEX = {
    "service": "Larkfield service catalogue",
    "endpoints": {
        "GET /teams": "The teams that can own a service",
        "POST /services": "Register a service, and be told its terms. Sending it again does no harm.",
    },
    "registration": {"name": "text", "team_id": "the id of the owning team", "port": "the port that it listens on"},
}
TERMS = {
    "first_reply_target_minutes": FIRST_REPLY_MINUTES,
    "clock_runs": "Monday to Friday, 07:30 to 18:00 UTC, public holidays included",
}


def catalogue(seed: int, edge: bool) -> App:
    numbers = random.Random(seed).sample(range(100, 999), len(TEAMS))
    teams = {name: f"team-{number}" for name, number in zip(TEAMS, numbers, strict=True)}

    def register(body: bytes) -> Response:
        try:
            form = json.loads(body)
            name, team, port = form["name"], form["team_id"], int(form["port"])
        except (ValueError, KeyError, TypeError):
            return Response.of_json({"error": "send a JSON object with name, team_id and port"}, 400)
        if (name, team) != ("helpdesk", teams["Customer Care"]):
            return Response.of_json({"error": "that team has no approved request for a service of that name"}, 422)
        return Response.of_json({"registered": name, "team_id": team, "port": port, "terms": TERMS}, 201)

    def answer(request: Request) -> Response:
        match request.method, request.path:
            case "GET", "/":
                return Response.of_json(INDEX)
            case "GET", "/teams":
                return Response.of_json([{"id": key, "name": name} for name, key in teams.items()])
            case "POST", "/services":
                return register(request.body)
        return Response.of_json({"error": "not found; see GET /"}, 404)

    return answer
