"""The keys that a variant sets, as they are read and recorded."""

import pickle
from datetime import UTC, datetime

import pytest

from arms.definition import load_arms
from harness.errors import BadInput
from harness.run.experiment import Experiment
from harness.run.spec import RunSpec
from harness.tasks.find import select_tasks
from prime_context.user_files import FileError

CLAUDE = 'extends = "claude-code"\n'
RULES = "# Rules\n\nRun the tests before you finish.\n"


@pytest.fixture
def load(tmp_path):
    def load(text, name="mine", **files):
        for path, content in {"rules.md": RULES, **files}.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_bytes(content.encode() if isinstance(content, str) else content)
        (tmp_path / f"{name}.toml").write_text(text)
        return load_arms([str(tmp_path / f"{name}.toml")])[0]

    return load


def recorded(arm):
    return arm.settings.model_dump(exclude_none=True), arm.instructions


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLAUDE + "arg = []", "unknown key `arg`; did you mean `args`"),
        (CLAUDE + "[file]", "did you mean `files`"),
        (CLAUDE + "[expect]\ntool = ['x']", "`expect.tool`; did you mean `tools`"),
        (CLAUDE + "[mcp.docs]\ncomand = 'x'", "`mcp.docs.comand`; did you mean `command`"),
        (CLAUDE + "[mcp.docs]\nurl = 'x'", "choose from args, command, env, npm, packages, pip$"),
        (CLAUDE + "[mcp.docs]\ncommand = ''", "`mcp.docs.command` is empty"),
        (CLAUDE + "[mcp.'a b']\ncommand = 'x'", "name the server 'a b' with letters"),
        (CLAUDE + "[files]\n'CLAUDE.md' = 'rule.md'", "there is no .*rule.md; did you mean `rules.md`"),
        (CLAUDE + "[files]\n'CLAUDE.md' = ''", "or false to remove it"),
        (CLAUDE + "[files]\n'../x' = 'rules.md'", "cannot place '../x'"),
        (CLAUDE + "[files]\n'/etc/x' = 'rules.md'", "cannot place '/etc/x'"),
        (CLAUDE + "[files]\n'.' = false", "cannot place '.'"),
        (CLAUDE + "[files]\na = 'rules.md'\n'a/b' = 'rules.md'", "makes a a file, so it cannot hold a/b"),
        (CLAUDE + "[files]\n'.claude/settings.json' = 'rules.md'", "rules.md: not valid JSON"),
        (CLAUDE + "[env]\nmodel = 'a/b'", r"`model` stands in \[env\]; move it above"),
        (CLAUDE + "[env]\nANTHROPIC_BASE_URL = 'x'", "pcbench sets ANTHROPIC_BASE_URL"),
        (CLAUDE + "[env]\nPATH = '/x:$PATH'", "would not be expanded"),
        (CLAUDE + "[env]\n'A;B' = 'x'", "not the name of a variable"),
        (CLAUDE + "version = 'latest'", "one exact version"),
        (CLAUDE + "commitments = true", "`commitments` does not apply"),
        ("version = '1.0'", "`version` does not apply"),
        ("args = ['-x']", "`args` does not apply to the built-in agent"),
        ("args = ['-x']\n[host]\ncommand = 'x'", "`args` would be lost"),
        ("[host]\ncommand = 'x'\n[mcp.docs]\ncommand = 'x'", "MCP_CONFIG"),
    ],
)
def test_a_mistake_is_named(load, text, message):
    with pytest.raises(FileError, match=message):
        load(text)


def test_a_variant_goes_over_the_arm_that_it_extends(load):
    parent = "args = ['a']\n[files]\n'CLAUDE.md' = 'rules.md'\n'.claude' = 'own'\n[env]\nA = 1\nB = 'two'"
    load(CLAUDE + parent, "parent", **{"own/skills/a/SKILL.md": "a", "own/hook": "#!/bin/sh\r\n", "own/.git/HEAD": ""})
    arm = load("extends = 'parent.toml'\nargs = ['b']\n[files]\n'.claude/skills' = false\n[env]\nB = true")
    assert list(arm.files) == [".claude/hook", ".claude/skills", "CLAUDE.md"] and arm.files[".claude/skills"] is None
    assert (arm.files[".claude/hook"].data, arm.files[".claude/hook"].executable) == (b"#!/bin/sh\n", True)
    assert (arm.settings.args, arm.settings.env) == (["b"], {"A": "1", "B": "true"})


def test_a_file_as_windows_saves_it_under_an_unquoted_key_is_the_same_arm(load):
    saved = ("\ufeff" + RULES.replace("\n", "\r\n")).encode()
    clean = load(CLAUDE + "[files]\n'CLAUDE.md' = 'rules.md'")
    assert recorded(load(CLAUDE + "[files]\nCLAUDE.md = 'a\\b.md'", **{"a/b.md": saved})) == recorded(clean)


def test_each_change_shows_in_the_record_and_no_secret_does(load):
    files, server = "[files]\n'CLAUDE.md' = 'rules.md'", "[mcp.docs]\ncommand = 'x'\nenv = {{ KEY = '{}' }}"
    texts = ["", files, "[files]\n'CLAUDE.md' = false", "args = ['-x']", "version = '2.0.0'"]
    texts += [text.format(secret) for text in ("[env]\nKEY = '{}'", server) for secret in ("hunter-one", "hunter-two")]
    arms = [*(load(CLAUDE + text) for text in texts), load(CLAUDE + files, **{"rules.md": "Other rules."})]
    assert len({arm.instructions for arm in arms}) == len({str(recorded(arm)[0]) for arm in arms}) == len(arms)
    assert "hunter" not in str([recorded(arm) for arm in arms]) + repr(arms)


def test_an_arm_takes_its_files_along_to_a_worker(load, tmp_path):
    sent = pickle.dumps(load(CLAUDE + "[files]\n'CLAUDE.md' = 'rules.md'"))
    (tmp_path / "rules.md").unlink()
    assert pickle.loads(sent).files["CLAUDE.md"].data == RULES.encode()


def test_a_version_replaces_the_pinned_one(load):
    assert load(CLAUDE + "version = '2.0.1'").needs.npm == ("@anthropic-ai/claude-code@2.0.1",)
    assert load("version = '3.1'\n[host]\ncommand = 'x'\npip = ['a[b]==1.0', 'c']").needs.pip == ("a[b]==3.1", "c")


@pytest.mark.parametrize(
    ("host", "places", "expected"),
    [
        ("claude-code", ["CLAUDE.md", "AGENTS.md", "~/.claude/CLAUDE.md"], ["CLAUDE.md", "~/.claude/CLAUDE.md"]),
        ("claude-code", ["claude.md"], ["claude.md"]),
        ("claude-code", ["src/CLAUDE.md", "notes.md"], []),
        ("codex", ["CLAUDE.md", "AGENTS.md", "AGENTS.override.md"], ["AGENTS.override.md"]),
        ("codex", ["CLAUDE.md"], ["CLAUDE.md"]),
        ("pi", ["CLAUDE.md", "AGENTS.md"], ["AGENTS.md"]),
        ("vanilla", ["AGENTS.md"], []),
    ],
)
def test_instructions_are_expected_in_the_requests(load, host, places, expected):
    rules = f"---\ntitle: {'x' * 50}\n---\n<!-- {'y' * 50}\n-->\n{RULES}"
    arm = load(f"extends = '{host}'\n[files]\n" + "".join(f"'{p}' = 'a.md'\n" for p in places), **{"a.md": rules})
    found = [(each.what, each.value) for each in arm.expectations]
    assert found == [(f"the file {place}", "Run the tests before you finish.") for place in expected]


def test_a_rule_for_certain_paths_is_not_expected_at_the_start(load):
    arm = load(CLAUDE + "[files]\n'.claude/rules/a.md' = 'a.md'", **{"a.md": f"---\npaths: src/**\n---\n{RULES}"})
    assert arm.expectations == ()


def test_the_arms_of_earlier_runs_are_recorded_as_they_were():
    [pi] = load_arms(["pi"])
    assert (list(recorded(pi)[0]), pi.instructions) == (["host", "system_prompt"], "954bfe8403a36a01")


def check(model, *arms, **options):
    spec = RunSpec(model=model, **options)
    return Experiment.check(spec, select_tasks(["1"]), load_arms(list(arms)), datetime.now(UTC), dry_run=True)


def test_each_arm_picks_the_api_that_it_speaks():
    models = check("openrouter/a/b", "vanilla", "claude-code", "codex-context", attempt_tokens=1000).models
    assert [model.endpoint.api for model in models.values()] == ["chat", "messages", "responses"]


@pytest.mark.parametrize(
    ("model", "arm", "message"),
    [
        ("openai/gpt-5.6-sol", "claude-code", "only the Messages API, which openai does not serve.*of anthropic"),
        ("anthropic/claude-sonnet-5-5", "codex", "only the Responses API, which anthropic does not serve.*of openai"),
    ],
)
def test_a_provider_that_lacks_that_api_is_refused(model, arm, message):
    with pytest.raises(BadInput, match=message):
        check(model, arm)
