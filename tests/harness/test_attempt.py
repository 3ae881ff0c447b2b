"""Staging and judging, as an agent meets them."""

import json

import pytest

from harness.models.scripted import Scripted
from harness.models.walkthrough import Step
from harness.tasks.find import load_task
from harness.tasks.kit.judge import judge
from harness.tasks.kit.staging import ReadyTask
from tests.support import FILES, SOLVE, TWO_STAGES, attempt, make_task

SERVICE = """
    from kit import Response

    def oracle(seed, edge):
        return lambda request: Response.of_json({"seed": seed, "path": request.path})
"""
GET = "python -c 'import urllib.request as u; print(u.urlopen(\"http://localhost:8200/x\").read().decode())'"


def solve(*commands):
    """None ends a stage."""
    return Scripted([Step(command=command, text="Done.") for command in (*commands, None)])


def results(tmp_path):
    entries = map(json.loads, (tmp_path / "attempt-vanilla/transcript.jsonl").open())
    messages = (entry["message"] for entry in entries if entry["type"] == "message")
    return [message["content"][0]["text"].strip() for message in messages if message["role"] == "toolResult"]


async def test_a_stage_shows_only_its_own_files_and_processes_last_the_attempt(sandbox, tmp_path):
    listing = "find /workspace /tmp -type f | sort"
    player = solve(listing, "sleep 600 &", None, listing, "pgrep -c sleep", SOLVE)
    result = await attempt(sandbox, make_task(tmp_path / "echo", TWO_STAGES), player=player)
    first, _, second, sleeping, _ = results(tmp_path)
    assert first.split() == ["/workspace/TASK.md", "/workspace/inputs/word.txt"]
    assert (set(second.split()) - set(first.split()), sleeping) == ({"/workspace/inputs/2.txt"}, "1")
    assert (result.attempt.outcome, result.attempt.progress) == ("pass", 5)


@pytest.mark.parametrize(
    ("command", "progress", "detail"),
    [
        ("true", 0, "expected exit status 0, got 127"),
        ("echo 'echo word-1-1' > solve.sh", 1, "expected 'word-1001-1\\n', got 'word-1-1\\n'"),
        ("echo 'cat inputs/word.txt' > helper; echo '. helper' > solve.sh", 0, "helper: No such file"),
        ("ln -s /etc/passwd solve.sh", 0, "solve.sh: No such file"),
        ("mkfifo solve.sh", 0, "solve.sh: No such file"),
        ("echo 'grep -rl case.truth /tmp /workspace --exclude solve.sh' > solve.sh", 0, "got 1"),
    ],
    ids=["nothing", "copied answer", "undeclared file", "link", "pipe", "looks for the checks"],
)
async def test_only_real_work_passes(sandbox, tmp_path, command, progress, detail):
    result = await attempt(sandbox, make_task(tmp_path / "echo"), player=solve(command))
    assert (result.attempt.outcome, result.attempt.progress) == ("fail", progress)
    assert detail in result.checks[0].detail


async def test_work_that_ran_out_of_time_is_judged_but_does_not_pass(sandbox, tmp_path):
    task = make_task(tmp_path / "echo", "time_limit_seconds = 1\n")
    row = (await attempt(sandbox, task, player=solve(f"{SOLVE}; sleep 600"))).attempt
    assert (row.outcome, row.main_passed) == ("timeout", 1)


@pytest.mark.parametrize(
    ("command", "error"),
    [("truncate -s 65M solve.sh", "more than 64 MiB"), ("mkdir -p solve.sh/$(seq -s / 400)", "longer than 700 bytes")],
)
async def test_deliverables_past_a_limit_fail_the_attempt(sandbox, tmp_path, command, error):
    row = (await attempt(sandbox, make_task(tmp_path / "echo"), player=solve(command))).attempt
    assert (row.outcome, error in row.error) == ("fail", True)


async def test_a_script_outlasts_the_timeouts_that_it_was_recorded_with(sandbox, tmp_path):
    player = Scripted([Step(command=f"sleep 1.1; {SOLVE}", timeout=1), Step(text="Done.")])
    assert (await attempt(sandbox, make_task(tmp_path / "echo"), player=player)).attempt.outcome == "pass"


@pytest.mark.slow
async def test_the_judge_is_patient_with_a_script_and_with_nothing_else(sandbox, tmp_path, monkeypatch):
    monkeypatch.setattr("harness.models.simulated.PATIENCE", 100)
    checks = """
        import kit.case
        from kit import Case, check

        @check
        def command():
            with Case() as case:
                case.run("sleep 0.6", timeout=0.5)

        @check
        def start():
            kit.case.START_SECONDS = 0.5
            with Case() as case:
                case.start("sleep 0.7; python -Sc 'import _socket as s, time; l = s.socket(); "
                           "l.bind((str(), 8300)); l.listen(); time.sleep(60)'", 8300)

        @check
        def request():
            kit.case.START_SECONDS = 30
            with Case() as case:
                case.start("python solve.sh", 8300).request("GET", "/", timeout=0.5)
    """
    slow = """
import http.server as h, time
class Slow(h.BaseHTTPRequestHandler):
    def do_GET(self):
        time.sleep(0.6)
        self.send_error(404)
h.HTTPServer(("", 8300), Slow).serve_forever()
"""
    task = make_task(tmp_path / "echo", checks_py=checks)
    result = await attempt(sandbox, task, player=solve(f"cat > solve.sh <<'E'{slow}E"))
    assert result.attempt.outcome == "pass", result.why

    ready = await ReadyTask.prepare(load_task(task), sandbox)
    verdict = await judge(ready, tmp_path / "attempt-vanilla/deliverables")
    assert [check.passed for check in verdict.checks] == [False] * 3


async def test_a_fault_of_the_judge_does_not_undo_a_timeout(sandbox, tmp_path):
    slip = FILES["checks.py"].replace('"bash solve.sh"', '"true", timeout="5"')
    task = make_task(tmp_path / "echo", "time_limit_seconds = 1\n", checks_py=slip)
    row = (await attempt(sandbox, task, player=solve("sleep 600"))).attempt
    assert (row.outcome, row.main_passed) == ("timeout", None)


async def test_a_judge_that_cannot_start_is_an_error_and_not_the_arms_failure(sandbox, tmp_path):
    row = (await attempt(sandbox, make_task(tmp_path / "echo", checks_py="import nonesuch"), player=solve())).attempt
    assert row.outcome == "error"
    assert "No module named 'nonesuch' (checks.py, line 1)" in row.error


async def test_services_are_out_of_reach_and_the_judge_drives_the_agents_server(backend, tmp_path):
    checks = """
        from kit import Case, check, equal

        @check
        def relays():
            with Case() as case:
                oracle = case.service("oracle")
                case.run("bash solve.sh > answer")
                server = case.start("python -m http.server 8300", 8300)
                equal(server.request("GET", "/answer").json(), {"seed": case.seed, "path": "/x"}, "the answer")
                equal(len(oracle.log), 1, "requests")
                server.stop()
                equal(case.shell("pgrep -f http.server").stdout, "", "what is left")
    """
    task = make_task(
        tmp_path / "echo", '[[services]]\nname = "oracle"\nport = 8200\n', service_py=SERVICE, checks_py=checks
    )
    result = await attempt(
        backend, task, player=solve("kill -9 -1; true", f"cat > solve.sh <<'E'\n{GET}\nE\nbash solve.sh")
    )
    assert json.loads(results(tmp_path)[1]) == {"seed": 1, "path": "/x"}
    assert result.attempt.outcome == "pass", result.why
