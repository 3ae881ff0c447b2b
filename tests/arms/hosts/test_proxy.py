"""Any proxy in front of the gateway."""

import json
import socket
import sys

from tests.arms.hosts.parts import PROXY, needing, purposes, script, write_arm
from tests.support import KEY, SOLVE, TWO_STAGES, attempt, make_task, until


async def test_a_proxy_gets_no_key_need_keep_no_header_and_ends_with_its_attempt(sandbox, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    arm = write_arm(tmp_path, proxy={"command": f"{PROXY} & wait"})
    result = await attempt(sandbox, make_task(tmp_path / "echo", TWO_STAGES), player=script(SOLVE, None), arm=arm)
    assert (result.attempt.outcome, purposes(result)) == ("pass", ["solve", "solve", "compaction", "solve"])
    started = json.loads((tmp_path / "attempt-mine/proxy/started.json").read_text())
    assert KEY not in str(started) and started["environment"]["HERE"] == str(tmp_path)

    def gone():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", started["port"]))

    await until(gone)


async def test_a_proxy_that_does_not_start_fails_the_attempt(sandbox, tmp_path):
    arm = write_arm(tmp_path, proxy={"command": "echo 'no such option' >&2; exit 2"})
    row = (await attempt(sandbox, make_task(tmp_path / "echo"), player=script(SOLVE), arm=arm)).attempt
    assert (row.outcome, row.model_calls) == ("fail", 0)
    assert row.error == "the arm did not start: the proxy ended before it served an address: no such option"


async def test_the_engine_s_own_proxy_pays_for_a_recovery_that_the_agent_never_sees(sandbox, tmp_path):
    command = (
        f"""'{sys.executable}' -c 'import prime_context.cli as c; c.main()' proxy --upstream "$UPSTREAM" --port 0"""
    )
    arm = write_arm(tmp_path, proxy={"command": command})
    result = await attempt(sandbox, make_task(tmp_path / "echo"), player=needing(777), arm=arm)
    assert (result.attempt.outcome, purposes(result)) == ("pass", ["solve", "recovery", "solve", "solve"])
    assert "prime_context" not in (tmp_path / "attempt-mine/transcript.jsonl").read_text()
