"""The figures of `pcbench replay`, and the command itself."""

import runpy

import pandas as pd
import pytest

from harness.cache import cache_dir
from harness.errors import BadInput
from harness.models.tokens import encoding
from prime_context.user_files import FileError
from tests.harness.replay import logs
from tests.harness.replay.logs import replayed, save
from tests.support import SHARED, SOLVE, TWO_STAGES, make_task, needs_shared, pcbench

LOG = "".join(f"INFO worker finished item {n} of the batch\n" for n in range(900))


def tokens(text):
    return len(encoding().encode_ordinary(text))


def test_the_bill_is_what_the_documented_prices_give(tmp_path, capsys):
    said = logs.chat([("ls", "total.py\n")])
    said[1]["usage"] = {"prompt_tokens": 1000, "completion_tokens": 50}
    report = replayed(capsys, save(tmp_path / "log.json", said))
    call, result = 4 + tokens("bash" + logs.arguments("ls")), 4 + tokens("total.py\n")
    bill = (1.25 * 1000 + 6 * 50) + (0.1 * 1000 + 1.25 * (call + result) + 6 * (4 + tokens(logs.LAST_WORD)))
    logged = report["policies"]["none"]
    assert (logged["bill"], logged["tokens"]) == (round(bill), 2000 + call + result)
    # With nothing to shorten, the engine's tool and policy are pure cost.
    assert report["policies"]["engine"]["bill"] > logged["bill"]


def test_hiding_what_a_later_call_uses_costs_a_recovery_and_rewriting_breaks_the_cache(tmp_path, capsys):
    middle = LOG.replace("item 450 ", "item ledger_450 ")
    steps = [("make", middle), ("grep -r ledger_450", "nothing"), *((f"echo {n}", f"{n}") for n in range(11))]
    report = replayed(capsys, save(tmp_path / "log.json", logs.chat(steps)))
    counts = {name: (row["recoveries"], row["cache_breaks"]) for name, row in report["policies"].items()}
    assert (counts["none"], counts["cut"], counts["mask"], counts["engine"][1]) == ((0, 0), (1, 0), (0, 3), 0)
    # A repeat is cut in the same place.
    assert [row["lost_evidence"] for row in report["policies"].values()] == [0, 0, 1, 0]
    assert report["policies"]["cut"]["recovery_bill"] > 1.25 * tokens(LOG[:3500])

    dearest = report["outputs"][0]
    assert (dearest["arguments"], dearest["requests"]) == (logs.arguments("make"), 13)
    assert dearest["bills"]["none"] == round(dearest["tokens"] * (1.25 + 12 * 0.1))
    assert dearest["bills"]["engine"] < dearest["bills"]["none"] / 4


def test_a_setting_reaches_the_engine_and_a_wrong_one_is_named(tmp_path, capsys):
    path = save(tmp_path / "log.json", logs.chat([("make", LOG)]))
    assert replayed(capsys, path)["policies"]["engine"]["bill_change"] < -50
    assert replayed(capsys, path, settings=["minTextBytes=999999"])["policies"]["engine"]["bill_change"] > 0
    with pytest.raises(FileError, match="did you mean `minTextBytes`"):
        replayed(capsys, path, settings=["minTextByte=1"])
    with pytest.raises(BadInput, match="KEY=VALUE"):
        replayed(capsys, path, settings=["minTextBytes"])


async def test_the_command_labels_its_estimate_reports_damage_and_leaves_the_user_s_files_alone(tmp_path):
    home, scratch = tmp_path / "home", tmp_path / "scratch"
    (home / ".prime/agent").mkdir(parents=True)
    scratch.mkdir()
    save(home / ".prime/agent/prime-context.json", {"enabled": False})
    save(home / "\x1b[2Jlög.jsonl", [*logs.pi([("make \x1b]0;x\x07\u202e", LOG)]), "{damaged"])
    before = sorted(tmp_path.rglob("*"))
    places = {"HOME": str(home), "PRIME_CONTEXT_HOME": str(home / "archives"), "TMPDIR": str(scratch)}
    # An ordinary user's cache would move with HOME.
    ran = await pcbench("replay", ".", cwd=home, PCBENCH_CACHE=str(cache_dir()), **places)
    assert ran.status == 3, ran.err
    assert "lög.jsonl: line 6 is damaged" in ran.err
    assert "An estimate, with the model's actions held fixed" in ran.out
    [engine] = [line.split() for line in ran.out.splitlines() if line.startswith("engine ")]
    assert float(engine[2].rstrip("%")) < -50
    assert not set(ran.out + ran.err) & set("\x1b\x07\u202e")
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.slow
async def test_a_run_and_its_export_replay_as_the_gateway_metered_them(sandbox, tmp_path, capsys):
    steps = [{"command": "seq 1500"}, {"command": SOLVE}, {"text": "Done."}, {"text": "It holds."}]
    task, run = make_task(tmp_path / "echo", TWO_STAGES, steps), tmp_path / "run"
    await pcbench("run", "--task", task, "--arms", "vanilla", "--sandbox", sandbox.backend.name, "--out", run)
    await pcbench("export", run, "--format", "atif")
    calls = pd.read_parquet(run / "calls.parquet").query("purpose == 'solve'")
    metered = calls[["input_tokens", "cache_read_tokens", "cache_write_tokens"]].to_numpy().sum()
    for path in (run, run / "atif"):
        report = replayed(capsys, path)
        assert report["calls"] == len(calls) == 4
        assert report["policies"]["none"]["tokens"] == pytest.approx(metered, rel=0.02)


@pytest.mark.slow
@needs_shared
def test_it_agrees_with_an_independent_ruler_given_the_same_vocabulary(tmp_path, capsys):
    ruler = runpy.run_path(str(SHARED / "tools/score_engine.py"))["score"].__globals__
    ruler["encoding"] = encoding
    paths = sorted((SHARED / "traces").glob("*.json.gz"))[:-2:11]
    theirs = ruler["score"]([ruler["Transcript"](path) for path in paths], lambda: ruler["engine"](tmp_path))
    ours = replayed(capsys, *paths)["policies"]["engine"]
    assert ours["bill_change"] == pytest.approx(theirs["net_change"], abs=2)
    assert ours["recoveries_per_100_calls"] == pytest.approx(theirs["recoveries_per_100_calls"], abs=0.5)
    assert ours["cache_breaks"] == theirs["prefix_rewrites"]
