"""Each check starts its own server on an empty data folder."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from itertools import pairwise

from driver import Hookd, ref
from traffic import Json

from kit import Case, Request, Response, Service, check, edge_check, equal, expect, same_items, same_json, scenario
from service import Ledger, parse, refused

TORN_LINES = 2


@scenario
def workspace() -> Case:
    return Case()


def entry(event: Json) -> Json:
    at = int(datetime.fromisoformat(event["occurred_at"]).timestamp())
    order = {"order": event["order"]} if event["order"] else {}
    return {"ref": ref(event), "kind": event["type"], "at": at, "payload": event["data"], **order}


def ledger_of(sink: Service) -> Ledger:
    assert isinstance(sink.app, Ledger)
    return sink.app


def posted(request: Request) -> str:
    return parse(request.body).get("ref", "") if request.method == "POST" else ""


def verify_replay(hookd: Hookd, ledger: Ledger, held: list[str]) -> None:
    """Run replay to its end, after which all but the `held` events are settled."""
    totals = hookd.run(hookd.replay, status=3 if held else 0)
    for name, event in hookd.expected.items():
        event["delivery"] = "pending" if name in held else "dead" if refused(entry(event)) else "delivered"
    wanted = [entry(event) for event in hookd.expected.values() if event["delivery"] == "delivered"]
    same_items((item["ref"] for item in ledger.entries), (item["ref"] for item in wanted), "entries in the ledger")
    got, expected = (hookd.masked({item["ref"]: item for item in items}) for items in (ledger.entries, wanted))
    same_json(got, expected, "ledger")
    for order in sorted({item["order"] for item in wanted if "order" in item}):
        got, expected = ([it["ref"] for it in items if it.get("order") == order] for items in (ledger.entries, wanted))
        equal(got, expected, f"order of booking for {order}")
    states = Counter(event["delivery"] for event in hookd.expected.values())
    same_json(totals, {state: states[state] for state in ("delivered", "dead", "pending")}, "replay's totals")
    hookd.verify("after replay")


@check
def intake_and_queries() -> None:
    with Hookd(workspace()) as hookd:
        hookd.send(hookd.traffic.good[:20] + hookd.traffic.bad + hookd.traffic.good[20:])
        hookd.verify("after good and bad requests")
        events = hookd.events()
        after, order = events[9]["seq"], next(event["order"] for event in events[10:] if event["order"])
        for query, expected in {
            "": events[:50],
            f"after={after}&limit=7": events[10:17],
            f"after={events[-1]['seq']}": [],
            "source=textloom&limit=5": [event for event in events if event["source"] == "textloom"][:5],
            f"order={order}&after={after}": [event for event in events[10:] if event["order"] == order],
        }.items():
            same_json(hookd.events(query), expected, f"GET /events?{query}")


@check
def stored_once_through_crashes() -> None:
    with Hookd(workspace()) as hookd, ThreadPoolExecutor(4) as pool:
        good = hookd.traffic.good
        hookd.send(good[:30])
        before = hookd.events()
        for call in good[30:]:
            answers = [response.json() for response in pool.map(hookd.post, [call] * 4)]
            totals = {name: sum(answer[name] for answer in answers) for name in ("accepted", "duplicates")}
            same_json(totals, hookd.note([call] * 4), "answers to one request on four connections, added up")
        hookd.crash()
        hookd.verify("after SIGKILL")
        same_json(hookd.events()[: len(before)], before, "events from before SIGKILL")
        hookd.send(hookd.traffic.repeats)
        hookd.crash()
        hookd.verify("after redeliveries and SIGKILL")


@check
def spool_import() -> None:
    with Hookd(workspace()) as hookd:
        spool = hookd.traffic.spool
        rejected = {"rejected": TORN_LINES + sum(call.status != 200 for call in spool)}
        hookd.send(hookd.traffic.good[:12])
        for which in ("first", "second"):
            same_json(hookd.load_spool(), hookd.note(spool) | rejected, f"the {which} import's counts")
            hookd.verify(f"after the {which} import")


@check
def account_numbers_masked() -> None:
    with Hookd(workspace()) as hookd:
        traffic = hookd.traffic
        calls = traffic.good + traffic.bad + traffic.repeats
        for call in calls:
            hookd.server.request("POST", call.target, call.wire_body, call.headers)
        printed = hookd.case.run(f"python -m hookd import {hookd.options} inputs/spool", timeout=120)
        hookd.note(calls + traffic.spool)
        shown = {ref(event): event["data"] for event in hookd.events()}
        for name, event in hookd.expected.items():
            if (data := hookd.masked(event["data"])) != event["data"]:
                same_json(shown.get(name), data, f"data of {name}")
        places = {
            "the data folder": hookd.case.shell(f"find {hookd.folder} -type f -exec cat {{}} +").stdout,
            "the server's output": hookd.case.shell(f"cat {hookd.log}").stdout,
            "import's output": printed.stdout + printed.stderr,
        }
        for place, text in places.items():
            leaked = [number for number in traffic.masks if number in text]
            expect(not leaked, f"expected no full IBAN in {place}, got {len(leaked)}, such as {leaked[:1]}")


@check
def replay_exactly_once() -> None:
    with Hookd(workspace()) as hookd:
        hookd.send(hookd.traffic.good + hookd.traffic.repeats)
        sink = hookd.case.service("ledger")
        ledger, booked, killed = ledger_of(sink), threading.Event(), threading.Event()

        def stall(request: Request) -> Response:
            """The worst moment: the tenth entry is booked, and its answer has not gone out."""
            response = ledger(request)
            if len(ledger.entries) == 10 and not booked.is_set():
                booked.set()
                killed.wait(60)
                return Response(hang_up=True)
            return response

        sink.app = stall
        ended = "/tmp/replay-ended"
        command = f"set -m; (python -m hookd {hookd.replay}; touch {ended}) >/dev/null 2>&1 </dev/null & echo $!"
        group = int(hookd.case.shell(command).stdout)
        for _ in range(120):
            if booked.wait(0.5) or hookd.case.exists(ended):
                break
        hookd.case.shell(f"kill -KILL -- -{group}")
        killed.set()
        expect(booked.is_set(), f"expected replay to book at least 10 entries, got {len(ledger.entries)}")

        verify_replay(hookd, ledger, held=[])
        for earlier, later in pairwise(sink.log):
            pause = later.time - earlier.time
            expect(earlier.response.status != 429 or pause > 0.9, f"expected 1 s of quiet after 429, got {pause:.2f}")
        asked = len(sink.log)
        verify_replay(hookd, ledger, held=[])
        equal([name for seen in sink.log[asked:] if (name := posted(seen.request))], [], "posts with nothing pending")


@edge_check
def outage_holds_back_one_order() -> None:
    with Case(edge=True) as case, Hookd(case) as hookd:
        hookd.send(hookd.traffic.good[:27])
        events = list(hookd.expected.values())
        [(busiest, _)] = Counter(event["order"] for event in events if event["order"]).most_common(1)
        queue = [ref(event) for event in events if event["order"] == busiest]
        down = [queue[1], next(ref(event) for event in events if not event["order"])]
        sink = case.service("ledger")
        ledger = ledger_of(sink)
        sink.app = lambda request: Response.of_json({}, 503) if posted(request) in down else ledger(request)
        verify_replay(hookd, ledger, held=down + queue[2:])
        posts = Counter(posted(seen.request) for seen in sink.log)
        expected = dict.fromkeys(down, 5) | dict.fromkeys(queue[2:], 0)
        same_json({name: posts[name] for name in expected}, expected, "number of posts")
        sink.app = ledger
        verify_replay(hookd, ledger, held=[])
