"""The user's and the project's files, and trust."""

import json

import pytest

from prime_context import BadInput, Config, Engine, commitments, settings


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


OFF = Config(enabled=False, auxiliaryMode="off", autoLearn="off", skillBudgetTokens=0, systemPolicy=False)


@pytest.mark.parametrize(
    ("key", "value", "problem"),
    [
        ("capsuleMaxBytes", 511, "capsuleMaxBytes is not valid"),
        ("capsuleMaxBytes", 10**400, "capsuleMaxBytes is not valid"),
        ("minTextBytes", "12", "minTextBytes is not valid"),
        ("minTextBytes", True, "minTextBytes is not valid"),
        ("libraryPath", "a\0b", "libraryPath is not valid"),
        ("libraryPath", "\ud800", "libraryPath is not valid"),
        ("min_text_bytes", 0, "did you mean minTextBytes?"),
        ("//", "a comment", "there is no setting '//'"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_a_mistake_that_turns_nothing_off_is_left_out_alone(project, key, value, problem):
    save(project.parent / "user", {key: value, "readMaxBytes": 1000})
    engine = Engine("chat", cwd=project)
    assert engine.config == Config(readMaxBytes=1000)
    assert problem in engine.command("doctor")


@pytest.mark.parametrize(
    ("content", "off", "problem"),
    [
        ({"enabled": "false"}, {"enabled": False}, "valid boolean (enabled is false until"),
        ({"enabled": 0}, {"enabled": False}, "valid boolean"),
        ({"ENABLED": False}, {"enabled": False}, "did you mean enabled?"),
        ({"disabled": True}, {"enabled": False}, "no setting 'disabled'"),
        (b'{"enabled": false, "enabled": true}', {"enabled": False}, "given twice"),
        ({"auxiliaryMode": False}, {"auxiliaryMode": "off"}, "'utility-gated' or 'off'"),
        ({"auxiliary_mode": "off"}, {"auxiliaryMode": "off"}, "did you mean auxiliaryMode?"),
        ({"auxiliaryModel": ["a/cheap"]}, {"auxiliaryMode": "off"}, "valid string"),
        ({"autoLearn": "Off"}, {"autoLearn": "off"}, "'utility-gated' or 'off'"),
        ({"learning_model": "a/cheap"}, {"autoLearn": "off"}, "did you mean learningModel?"),
        ({"skillBudgetTokens": "0"}, {"skillBudgetTokens": 0}, "valid integer"),
        ({"systemPolicy": None}, {"systemPolicy": False}, "valid boolean"),
    ],
)
def test_a_mistake_in_a_switch_turns_it_off(project, content, off, problem):
    save(project.parent / "user", content)
    engine = Engine("chat", cwd=project)
    assert engine.config == Config(**off)
    assert problem in engine.command("doctor")


@pytest.mark.parametrize("whose", ["user", "my prójéct"])
@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b'{"enabled": false,}', "trailing commas"),
        (b'{"enabled": false,\n// a comment\n}', "line "),
        (b"", "not JSON"),
        (b"[]", "one JSON object"),
        (b"[" * 30_000, "not JSON"),
        (b"1" * 5000, "not JSON"),
        ('{"enabled": false}'.encode("utf-16"), "save it as UTF-8"),
        (b" " * 2**21, "it is over"),
        ({"engine": {"enabled": False}}, "no setting 'engine'"),
        ({"mode": "off"}, "no setting 'mode'"),
    ],
    ids=range(10),
)
def test_a_file_that_cannot_be_understood_turns_all_off_and_says_why(project, caplog, whose, content, problem):
    save(project.parent / whose, content)
    engine = Engine("chat", cwd=project)
    assert engine.config == OFF
    for told in (caplog.text, engine.command("doctor"), engine.command("status")):
        assert f"{project.parent / whose / settings.FILE}: " in told and problem in told and "are off" in told


def test_a_strangers_project_cannot_turn_on_what_a_broken_file_left_off(project):
    save(project.parent / "user", b'{"enabled": false,}')
    save(project, Config().model_dump())
    assert Engine("chat", cwd=project).config == OFF


def test_a_mistyped_variable_of_the_observer_is_refused(monkeypatch):
    monkeypatch.setenv("PRIME_COMMITMENT_OBSERVER_BASEURL", "http://127.0.0.1/v1")
    with pytest.raises(BadInput, match="no setting PRIME_COMMITMENT_OBSERVER_BASEURL"):
        commitments.ObserverSettings.from_environment()
