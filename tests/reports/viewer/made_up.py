"""A made-up run of five arms, with a retry, failures, a patch, odd deliverables and a damaged transcript."""

import json

from arms.protocols import TRANSCRIPT
from harness.store.first_request import SentRequest, save_first_request
from harness.store.records import attempt_name
from harness.store.work import DELIVERABLES, PATCH
from prime_context.wire.records import Assistant, Reply, ToolCall, ToolResult, User
from prime_context.wire.session import write_reply, write_result, write_user
from reports.data.folder import write_info
from reports.data.schema import BUCKETS, ObservationRow
from reports.data.tables import write_tables
from tests.reports.runs import attempt, call, check, info

HOSTILE = "</pre></script><script>document.title = 'ran'</script><img src=x onerror=alert(1)>"
ODD_TASK = 'a&b=<i>"é" #1'
TASKS = ["fix-parser", "retried", "gave-up", "damaged", ODD_TASK]
ARMS = ["vanilla", "context", "new-claude-md", "small-model", "with-a-rather-long-name-for-an-mcp-server"]
DIFF = f"""diff --git a/src/parser.py b/src/parser.py
--- a/src/parser.py
+++ b/src/parser.py
@@ -1,2 +1,3 @@
 def parse(text):
-    return text.split(",")
+    # {HOSTILE}
+    return next(csv.reader([text]))
"""


def make_run(folder):
    attempts, calls, checks = [], [], []
    for task in TASKS:
        for arm in ARMS:
            for number, outcome in enumerate(_outcomes(task, arm), 1):
                made = _calls(task, arm, number, outcome)
                tokens = {name: sum(getattr(each, name) for each in made) for name in BUCKETS}
                figures = {"model_calls": len(made), "provider_tokens": sum(tokens.values()), "attempt": number}
                error = "HTTP 529: overloaded" if outcome == "error" else None
                cost = sum(each.cost_usd for each in made)
                attempts.append(attempt(task, arm, cost, outcome, error=error, **figures, **tokens))
                calls += made
                detail = "" if outcome == "pass" else f"expected 3 fields, got 4 {HOSTILE}"
                for row in check(task, arm, "starts", True), check(task, arm, "quoted commas", not detail, detail):
                    checks.append(row.model_copy(update={"attempt": number}))
                _write_folder(folder / "attempts" / attempt_name(attempts[-1]), task, arm, made)
    (folder / "attempts/damaged.context.1.1" / TRANSCRIPT).write_text('{"type": "mess')
    key = {"task": "fix-parser", "arm": "context", "repeat": 1, "attempt": 1}
    seen = {"model": "m-1", "system_prompt": HOSTILE, "tool": "prime_context", "refusal": "m-huge has no price"}
    observations = [ObservationRow(**key, kind=kind, value=value) for kind, value in seen.items()]
    write_info(folder, info(TASKS, ARMS))
    write_tables(folder, attempts, calls, checks, observations)


def _outcomes(task, arm):
    special = {("retried", "context"): ["error", "fail", "pass"], ("gave-up", "context"): ["fail"]}
    return (special | {("gave-up", "small-model"): ["timeout"], ("damaged", "vanilla"): ["fail"]}).get(
        (task, arm), ["pass"]
    )


def _calls(task, arm, number, outcome):
    """Twelve calls of $0.10, or fewer for a failure. The ninth costs $0.50 under the baseline, and context recovers."""
    purposes = ["solve"] * (12 if outcome == "pass" else 3 + number)
    costs = [0.1] * len(purposes)
    if outcome == "pass":
        costs[8] = {"vanilla": 0.5, "new-claude-md": 0.9, "small-model": 0.2}.get(arm, 0.1)
        if arm == "context":
            purposes.insert(2, "recovery")
            costs.insert(2, 0.05)
    model = "m-small" if arm == "small-model" else "m-1"
    return [
        call(task, arm, at, attempt=number, purpose=purpose, cost_usd=cost, model=model, **_tokens(cost))
        for at, (purpose, cost) in enumerate(zip(purposes, costs, strict=True), 1)
    ]


def _tokens(cost):
    return dict(zip(BUCKETS, [0, 10_000, round((cost - 0.02) / 6.25e-6), 500], strict=True))


def _write_folder(folder, task, arm, calls):
    folder.mkdir(parents=True)
    messages = [write_user(User(f"Please do {task}. {HOSTILE}"))]
    for each in calls:
        name = f"{each.purpose}_{each.call}"
        command = json.dumps({"command": f"echo {arm} try {each.attempt} step {each.call}"})
        reply = Reply(Assistant("", (ToolCall(name, "bash", command),)), None)
        messages += [write_reply(reply, "chat", "p", "m"), write_result(ToolResult(name, "printed\n" * 5), "bash")]
    (folder / TRANSCRIPT).write_text("".join(json.dumps({"type": "message", "message": m}) + "\n" for m in messages))

    if task == "fix-parser":
        (folder / PATCH).write_text(DIFF)
    else:
        (folder / DELIVERABLES).mkdir()
        (folder / DELIVERABLES / "answer.txt").write_text(f"{arm} try {calls[0].attempt} {HOSTILE}\n{'wide' * 200}")
        (folder / DELIVERABLES / "logo.png").write_bytes(b"\x89PNG\0")

    system = "You are a careful engineer.\nUse the shell." + ("\nRun only the tests you touch." * (arm == ARMS[2]))
    tools = ["bash", *(["prime_context"] if arm == "context" else [])]
    body = {
        "model": calls[0].model,
        "prompt_cache_key": folder.name,
        "messages": [{"role": "system", "content": system}, {"role": "user", "content": f"Please do {task}."}],
        "tools": [{"type": "function", "function": {"name": name, "description": HOSTILE}} for name in tools],
    }
    save_first_request(folder, SentRequest.read("chat", body))
