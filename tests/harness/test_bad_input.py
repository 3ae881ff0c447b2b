"""Bad input gets one clear line and exit status 2, before anything is spent or overwritten."""

import sys

import pytest

from harness.commands.cli import main
from tests.support import make_task

CASES = [
    ("run --task household-expense", "did you mean `household-expenses`"),
    ("run --task= --dry-run", "is empty"),
    ("run --task 99", "unknown task `99`"),
    ("run --task old", "has no task.toml"),
    ("run --task ~nobody-at-all", "unknown task"),
    ("run --model openai/gpt-5.6-sol --api messages --effort none --dry-run", "no effort `none`"),
    ("compare old old --max-cost-increase -1", "0 or more"),
    ("import echo/task.toml --out new", "has no column"),
    ("import echo/task.toml --out old", "already holds a run"),
    ("run echo", "name a task with --task"),
    ("run --tasks 0", "--tasks must be from 1"),
    ("run --tasks many", "--tasks"),
    ("run --concurrency 0", "--concurrency"),
    ("run --sandbox vm", "'--sandbox': 'vm' is not one of"),
    ("run --no-such-flag", "--no-such-flag"),
    ("run --arms vanilla,contxt", "did you mean `context`"),
    ("run --arms vanilla,mine.toml", "no arm file"),
    ("run --model gpt-5.6-sol", "unknown model"),
    ("run --model opnai/gpt-5.6-sol", "did you mean `openai`"),
    ("run --model anthropic/claude-opus-5", "ANTHROPIC_API_KEY is not set"),
    ("run --model openai/nonesuch", "unknown model `openai/nonesuch`"),
    ("run --model own/model --base-url http://127.0.0.1:1 --budget-usd 1", "needs --price"),
    ("run --model own/model --base-url localhost:1", "http or https URL"),
    ("run --model own/model --base-url http://me:secret@127.0.0.1:1", "cannot hold a password"),
    ("run --base-url http://127.0.0.1:1", "needs a live --model"),
    ("run --price 5,30", "INPUT,CACHE_READ"),
    ("run --budget-usd nan", "above 0"),
    ("run --task echo", "has no walkthrough.jsonl"),
    ("run --task typo", "typo/task.toml: unknown key `time_limit_secs`; did you mean `time_limit_seconds`"),
    ("run --task broken", "broken/task.toml: not valid TOML"),
    ("run --task echo --model manual --out echo/run", "part of the task"),
    ("run --out old", "already holds a run"),
    ("run --out echo", "not an empty folder"),
    ("report echo", "is not a run"),
    ("report old", "is damaged"),
    ("play old", "no manual run"),
    ("task new echo", "not an empty folder"),
    ("task check --only wrng", "did you mean `wrong`"),
    ("task record old", "not a finished attempt"),
]


@pytest.mark.parametrize(("command", "cause"), CASES, ids=[command for command, _ in CASES])
def test_bad_input(command, cause, tmp_path, monkeypatch, capsys):
    make_task(tmp_path / "echo")
    make_task(tmp_path / "typo", "time_limit_secs = 5\n")
    make_task(tmp_path / "broken", "class =\n")
    (tmp_path / "old").mkdir()
    (tmp_path / "old/run.json").write_text("kept")
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-unused")
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    monkeypatch.setattr(sys, "argv", ["pcbench", *command.split()])
    with pytest.raises(SystemExit) as ended:
        main()
    out, err = capsys.readouterr()
    assert (ended.value.code, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert "secret" not in err
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before
