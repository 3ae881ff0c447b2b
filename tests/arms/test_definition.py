import pytest

from arms.definition import load_arms
from prime_context.user_files import FileError


def test_an_arm_changes_only_what_it_names(tmp_path):
    (tmp_path / "prompt.md").write_bytes(b"\xef\xbb\xbfBe brief.\r\nVery.\r\n")
    (tmp_path / "tight.toml").write_text('extends = "context"\n[engine]\ncapsuleMaxBytes = 1024\n')
    (tmp_path / "my arm.toml").write_text(
        'extends = "tight.toml"\nsystem_prompt_file = "prompt.md"\n[engine]\nsystemPolicy = false\n'
    )
    vanilla, again, context, mine = load_arms(["vanilla", "vanilla", "context", str(tmp_path / "my arm.toml")])
    assert [arm.name for arm in (vanilla, again, mine)] == ["vanilla", "vanilla-2", "my-arm"]
    assert (vanilla.settings.engine, context.settings.system_prompt) == (None, vanilla.settings.system_prompt)
    assert mine.settings.system_prompt == "Be brief.\nVery."
    changes = {"capsule_max_bytes": 1024, "system_policy": False}
    assert mine.settings.engine == context.settings.engine.model_copy(update=changes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('extend = "context"', "unknown key `extend`; did you mean `extends`"),
        ("[engine]\ncapsuleMaxByte = 600", "unknown key `engine.capsuleMaxByte`; did you mean `capsuleMaxBytes`"),
        ("[engine]\ncapsuleMaxBytes = 5", "`engine.capsuleMaxBytes`: Input should be greater"),
        ('[engine]\nextends = "context"', "belongs elsewhere"),
        ('extends = "arm.toml"', "leads back"),
        ('extends = "contxt"', "did you mean `context`"),
        ('system_prompt_file = "none.md"', "none.md: No such file"),
    ],
)
def test_a_bad_arm_file_names_the_cause(tmp_path, text, message):
    (tmp_path / "arm.toml").write_text(text)
    with pytest.raises(FileError, match=message):
        load_arms([str(tmp_path / "arm.toml")])
