"""The `[host]` and `[proxy]` tables."""

from pathlib import Path

import pytest

from arms.definition import load_arms
from prime_context.user_files import FileError

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[host]\npip = ['x']", "`host.command` is missing"),
        ("[host]\ncomand = 'x'", "did you mean `command`"),
        ("[host]\ncommand = 'x'\npip = ['--index-url=x']", r"`host.pip\[1\]`"),
        ("[host]\ncommand = 'x'\nmounts = { '/usr' = '.' }", "cannot mount at /usr"),
        ("[host]\ncommand = 'x'\nmounts = { '/opt/x' = 'absent' }", "there is no .*absent"),
        ("extends = 'context'\n[host]\ncommand = 'x'", "`engine` does not apply .* `prime-context proxy`"),
        ("extends = 'pi'\nkeep_results = 3", "`keep_results` does not apply"),
        ("extends = 'pi'\n[host]\nresume = 'x'", "pi keeps its own session"),
        ("extends = 'prime-agent-context'", "needs PCBENCH_PRIME_AGENT set"),
        ("[proxy]", "`proxy.command` is missing"),
    ],
)
def test_a_bad_table_names_the_cause(tmp_path, monkeypatch, text, message):
    monkeypatch.delenv("PCBENCH_PRIME_AGENT", raising=False)
    (tmp_path / "arm.toml").write_text(text)
    with pytest.raises(FileError, match=message):
        load_arms([str(tmp_path / "arm.toml")])


def test_a_host_with_and_without_the_engine_share_a_program_and_a_baseline(tmp_path, monkeypatch):
    monkeypatch.setenv("PCBENCH_PRIME_AGENT", str(tmp_path))
    for name in ("pi", "prime-agent"):
        plain, extended = load_arms([name, f"{name}-context"])
        assert (extended.needs, extended.own_baseline.instructions) == (plain.needs, plain.instructions)
        assert extended.instructions != plain.instructions


def test_a_run_records_what_a_mount_holds_and_not_where_it_is(tmp_path):
    def recorded(name, code):
        (tmp_path / name / "agent").mkdir(parents=True)
        (tmp_path / name / "agent/main.py").write_text(code)
        (tmp_path / name / "arm.toml").write_text("[host]\ncommand = 'x'\nmounts = { '/opt/x' = 'agent' }")
        return load_arms([str(tmp_path / name / "arm.toml")])[0].settings.model_dump_json()

    assert recorded("here", "one") == recorded("there", "one") != recorded("changed", "two")


def test_pi_is_pinned_by_checksum_and_names_no_address():
    lock = (ROOT / "arms/hosts/pi-locks/package-lock.json").read_text()
    assert "://" not in lock and lock.count('"integrity"') == lock.count('"version":')
