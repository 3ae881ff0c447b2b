"""The policy's verdicts and its redaction, through the extensions that an agent loads."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arms.agent.bash import head_and_tail
from arms.agent.control import control, load_policy, redaction
from arms.agent.extension import Block, Output
from prime_context.user_files import FileError
from prime_context.wire.records import ToolCall
from tests.prime_context.conversation import quick

EXAMPLE = re.search("```toml\n(.*?)```", (Path(__file__).parents[2] / "docs/control.md").read_text(), re.DOTALL)[1]
SECRET = "sk-" + "Zq7" * 12
PEM = "[[redact]]\nname = 'pem'\npattern = '(?s)BEGIN KEY.*?END KEY'\n"


def load(folder, text=EXAMPLE, confirm=None):
    (folder / "rules.toml").write_text(text)
    return control(load_policy(folder / "rules.toml"), folder / "ledger", ["root", "child"], confirm)


def bash(command):
    return ToolCall("call_1", "bash", json.dumps({"command": command}))


def decisions(folder):
    return [json.loads(line) for line in (folder / "ledger").read_text().splitlines()]


@pytest.mark.parametrize(
    ("verdict", "commands"),
    [
        ("allow", ["ls", "ls | grep x 2>&1", "git status && cat 'a;b `c`' 2>/dev/null", "cat $(ls)"]),
        ("ask", ["lsblk", "ls; rm x", "ls\nrm x", "ls $(rm x)", "ls `rm x`", "ls > x", "cat <(rm x)", "ls & rm x"]),
        ("ask", ["PATH=. ls", "cat <<EOF\n`rm x`\nEOF", "ls ${a:-`rm x`}", "ls 'open", "ls() { rm x; }; ls", ""]),
        ("deny", ["git push origin --force", "ls && git push o -f", "cd build && rm -r x"]),
    ],
)
async def test_a_shell_line_is_allowed_only_if_all_of_it_is(tmp_path, verdict, commands):
    _, guard = load(tmp_path, EXAMPLE + "[[rule]]\nname = 'rm'\nverdict = 'deny'\nmatch = '^rm -r'\n")
    for command in commands:
        assert isinstance(await guard.tool_call(bash(command)), Block) == (verdict != "allow"), command
    assert [entry["verdict"] for entry in decisions(tmp_path)] == [verdict] * len(commands)


async def test_the_question_shows_the_whole_call_and_cannot_steer_the_terminal(tmp_path):
    questions = []

    async def confirm(question):
        questions.append(question)
        return False

    _, guard = load(tmp_path, confirm=confirm)
    assert "the user refused" in (await guard.tool_call(bash(f"rm x \x1b[2K\rls\u202e\necho {SECRET}"))).reason
    assert f"  | rm x \\x1b[2K\\rls\\u202e\n  | echo {SECRET}" in questions[0]
    assert decisions(tmp_path)[0]["text"].endswith("echo [redacted:api-key]")


@pytest.mark.parametrize("offset", [-redaction.REACH - 5, -30, -1, 0])
async def test_a_secret_across_a_block_or_the_cut_is_redacted_and_the_rest_is_exact(tmp_path, offset):
    def output(key, pem):
        start = b"x" * 440 + key + b" \xff\r\n"
        return (
            start + b"." * (redaction.BLOCK + offset - 440 - len(SECRET) - 4) + pem + b"y" * 100_000 + key + b" " * 440
        )

    spool = tmp_path / "spool"
    spool.write_bytes(output(SECRET.encode(), b"BEGIN KEY\n" + b"Zq7\n" * 400 + b"END KEY"))
    cut = Output(head_and_tail(spool, 1000)[0], complete=spool, most=1000)
    assert "Zq7" in cut.text and SECRET not in cut.text
    clean = await load(tmp_path, EXAMPLE + PEM)[0].tool_result(bash("cat"), cut)
    assert "Zq7" not in clean.text and len(clean.text) <= 1000
    assert clean.complete.read_bytes() == output(b"[redacted:api-key]", b"[redacted:pem]")


def test_blocks_make_no_difference(tmp_path):
    redactor, _ = load(tmp_path, EXAMPLE + "[[redact]]\nname = 'line'\npattern = '^é.{0,3}$'\n")
    secrets = load_policy(tmp_path / "rules.toml").redact
    pieces = st.sampled_from([SECRET, SECRET * 9, "password=", "sk-", "é", " ", "\n", "\r\n", "x" * 50, "\ud800"])

    @quick
    @given(st.lists(pieces, max_size=40).map("".join), st.integers(1, 90))
    def check(text, block):
        whole = redactor.redact(text)
        assert redaction.Redactor(secrets, block, reach=32).redact(text) == whole
        assert "Zq7" not in whole

    check()


async def test_a_result_that_cannot_be_redacted_is_withheld(tmp_path):
    output = await load(tmp_path)[0].tool_result(bash("cat"), Output(SECRET[:12], complete=tmp_path / "gone"))
    assert output.text.startswith("[withheld") and output.is_error and output.complete is None


def test_a_variable_stands_for_its_value_and_settings_hold_no_secret(tmp_path, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "p(ä.ss")
    text = "default = 'allow'\nredact = [{name = 'db', env = 'DB_PASSWORD'}, {name = 'old', pattern = 'hunter2'}]"
    assert load(tmp_path, text)[0].redact("p(ä.ss p(äxss hunter2") == "[redacted:db] p(äxss [redacted:old]"
    assert "hunter2" not in str(load_policy(tmp_path / "rules.toml").model_dump())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "`default` is missing"),
        (EXAMPLE.replace("[[rule]]", "[[rules]]"), "did you mean `rule`"),
        (EXAMPLE.replace('"bash"', '"Bash"'), "'bash'"),
        (EXAMPLE.replace("--force|", "(--force|"), "not a regular expression"),
        (EXAMPLE.replace("'git push .*(--force|-f\\b)'", '"-f\\b"'), "single quotes"),
        ("default = 'deny'\nredact = [{name = 'a'}]", "either `pattern` or `env`"),
        ("default = 'deny'\nredact = [{name = 'a', env = 'NO_SUCH_VARIABLE'}]", "NO_SUCH_VARIABLE, which is not set"),
    ],
    ids=range(7),
)
def test_a_bad_policy_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(FileError, match=re.escape(cause)):
        load(tmp_path, text)
