import json
import sys

import pytest

from prime_context import cli


@pytest.fixture
def command(home, monkeypatch, capsys):
    def run(*words):
        monkeypatch.setattr(sys, "argv", ["prime-context", *words])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return ended.value.code or 0, "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize(("host", "folder"), [("pi", ".pi"), ("prime-agent", ".prime")])
def test_one_file_is_installed_replaced_and_removed(command, home, host, folder):
    path = home / folder / "agent/extensions/prime-context.ts"
    status, said = command("install", host)
    assert status == 0 and str(path) in said
    assert json.dumps({"python": sys.executable, "commitments": False}) in path.read_text()

    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b" \r\n").rstrip())
    assert command("install", host, "--commitments")[0] == 0
    assert '"commitments": true' in path.read_text()
    assert [file for file in home.rglob("*") if file.is_file()] == [path]

    assert command("uninstall", host)[0] == 0 and not path.exists()
    assert command("uninstall", host) == (0, f"Nothing is installed at {path}.\n")


@pytest.mark.parametrize("kind", ["foreign", "edited", "link"])
def test_a_file_that_is_not_ours_is_left_alone(command, home, monkeypatch, kind):
    monkeypatch.setenv("PI_CODING_AGENT_DIR", "~/profile")
    path = home / "profile/extensions/prime-context.ts"
    command("install", "pi")
    if kind == "link":
        path.symlink_to(path.rename(home / "dotfiles.ts"))
    else:
        path.write_text(path.read_text() * (kind == "edited") + "// mine\n")
    before = path.read_bytes()
    for verb in ("install", "uninstall"):
        status, said = command(verb, "pi")
        assert status == 2 and said.count("\n") == 1 and "left alone" in said
        assert path.read_bytes() == before and path.is_symlink() == (kind == "link")


def test_an_unknown_host_is_refused(command, home):
    status, said = command("install", "emacs")
    assert status == 2 and "prime-agent" in said and not home.exists()
