"""The user's and the project's files, and trust."""

import json

import pytest

from prime_context import Config, Engine, settings


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.delenv("PRIME_CONTEXT_HOME", raising=False)
    return tmp_path / "my prójéct"


def save(folder, content):
    path = folder / settings.FILE
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())


def test_with_no_files_the_defaults_hold_and_archives_are_under_the_users_home(project):
    engine = Engine("chat", cwd=project)
    assert engine.config == Config()
    assert engine.archive.folder == project.parent / "user/.prime/agent/prime-context/sessions/chat"
    assert engine.command("doctor").endswith("No problems.")


def test_the_project_comes_after_the_user_and_given_settings_read_neither(project):
    save(project.parent / "user", {"minTextBytes": 1, "readMaxBytes": 1000, "auxiliaryModel": "a/b"})
    save(project, b'\xef\xbb\xbf{\r\n\t"minTextBytes": 2\r\n}\r\n')
    assert Engine("chat", cwd=project).config == Config(minTextBytes=2, readMaxBytes=1000, auxiliaryModel="a/b")
    assert Engine("chat", config={}, cwd=project).config == Config()


def test_until_it_is_trusted_a_project_only_sets_sizes_and_switches_off(project):
    users = {"enabled": False, "auxiliaryMode": "off"}
    harmless = {"capsuleMaxBytes": 9000, "systemPolicy": False, "autoLearn": "off"}
    more = {"enabled": True, "auxiliaryMode": "utility-gated", "learningModel": "a/dear", "auxiliaryModel": "a/dear"}
    more |= {"libraryPath": "/elsewhere", "skillBudgetTokens": 9000}
    save(project.parent / "user", users)
    save(project, harmless | more)
    engine = Engine("chat", cwd=project)
    assert engine.config == Config(**users, **harmless)
    assert engine.command("doctor").count("until you run `prime-context trust`") == len(more)

    settings.set_trust(engine.home, project, True)
    assert Engine("chat", cwd=project).config == Config(**harmless, **more)
    save(project / "vendored", more)
    assert Engine("other", cwd=project / "vendored").config == Config(**users)
    settings.set_trust(engine.home, project, False)
    assert Engine("chat", cwd=project).config == engine.config


@pytest.mark.parametrize(
    ("key", "value", "problem"),
    [
        ("capsuleMaxBytes", 511, "capsuleMaxBytes stays 4096"),
        ("capsuleMaxBytes", 10**400, "capsuleMaxBytes stays 4096"),
        ("minTextBytes", "12", "minTextBytes stays"),
        ("minTextBytes", True, "minTextBytes stays"),
        ("enabled", "false", "enabled stays true"),
        ("auxiliaryMode", "on", "'utility-gated' or 'off'"),
        ("libraryPath", "a\0b", "libraryPath stays"),
        ("libraryPath", "\ud800", "libraryPath stays"),
        ("skillBudgetTokens", None, "skillBudgetTokens stays 800"),
        ("min_text_bytes", 1, "did you mean minTextBytes?"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_a_bad_value_falls_back_alone_and_doctor_says_so(project, key, value, problem):
    save(project.parent / "user", {key: value, "readMaxBytes": 1000})
    engine = Engine("chat", cwd=project)
    assert engine.config == Config(readMaxBytes=1000)
    assert problem.replace("4096", str(Config().capsule_max_bytes)) in engine.command("doctor")


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b'{"enabled": false,\n// a comment\n}', "line 2"),
        (b"[]", "one JSON object"),
        (b"[" * 30_000, "not JSON"),
        (b"1" * 5000, "not JSON"),
        ('{"enabled": false}'.encode("utf-16"), "save it as UTF-8"),
        (b" " * 2**21, "it is over"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_ignored_and_doctor_names_the_cause(project, content, problem):
    save(project, content)
    engine = Engine("chat", cwd=project)
    assert engine.config == Config()
    assert f"{project / settings.FILE} is ignored: " in engine.command("doctor")
    assert problem in engine.command("doctor")
