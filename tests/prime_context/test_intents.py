import json

import pytest

from prime_context.intents import intent_of
from prime_context.wire.records import ToolCall


def intent(tool, **arguments):
    found = intent_of(ToolCall("id", tool, json.dumps(arguments)))
    return found.kind, *found.resources


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cd src && sed -n '1,90p' 'my app.py' | head -20", ("read", "my app.py")),
        ("git -C repo show HEAD~1:src/a.go", ("read", "src/a.go")),
        ("rg -n 'rm -rf' src/ 2>/dev/null", ("search", "src/")),
        ("find . -name '*.pyc' -delete", ("change",)),
        ("sed -i.bak s/a/b/ a.py", ("change", "a.py")),
        ("cat > a.py <<'E'\nimport pytest; os.system('make')\nE", ("change", "a.py")),
        ("echo 'pytest > out.txt'", ("other",)),
        ("CI=1 timeout 60 uv run python -m pytest -q tests/test_a.py | tail", ("validate", "tests/test_a.py")),
        ("bash -lc 'npm run test:unit'", ("validate",)),
        ("sleep 5; gh run view 12", ("poll",)),
        ("curl -s localhost/health", ("poll", "localhost/health")),
        ("curl -X POST localhost", ("other",)),
        ("ls $(./deploy)", ("other",)),
        ("cat 'unclosed", ("other",)),
    ],
)
def test_a_shell_command_is_known_by_its_parts(command, expected):
    assert intent("bash", command=command) == expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("print(Path('a.py').read_text())", ("read", "a.py")),
        ("with open('a.py', mode='w') as f:\n    f.write('pytest')", ("change", "a.py")),
        ("subprocess.run(['pytest', '-q'])", ("validate",)),
        ("!grep -n total a.py", ("search", "a.py")),
        ("%%bash\nrm a.py", ("change", "a.py")),
        ("deploy()", ("other",)),
        ("def (", ("other",)),
    ],
)
def test_a_python_cell_is_known_by_its_calls(code, expected):
    assert intent("ipython", code=code) == expected


def test_other_tools_are_known_by_their_names():
    assert intent("Read", file_path="a.py") == ("read", "a.py")
    assert intent("MultiEdit", file_path="a.py") == ("change", "a.py")
    assert intent("str_replace_editor", command="view", path="a.py") == ("read", "a.py")
    assert intent("apply_patch", input="*** Begin Patch\n*** Update File: a.py\n") == ("change", "a.py")
    assert intent("shell", command=["bash", "-lc", "cargo test"]) == ("validate",)
    assert intent("BashOutput") == ("poll",)
    assert intent("TodoWrite") == ("other",)
