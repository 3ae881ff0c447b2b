"""The steps of an IPython cell."""

import ast
import re
import warnings
from collections.abc import Iterator

from prime_context.intents.intent import MAX_PARSED, Kind, Step
from prime_context.intents.shell import shell_steps

CALLS: dict[Kind, str] = {
    "read": "read_text read_bytes read_csv getsource",
    "search": "glob rglob iterdir listdir walk scandir exists stat",
    "change": "write_text write_bytes unlink rename mkdir makedirs rmtree copyfile touch to_csv",
    "poll": "sleep poll",
}
KINDS = {name: kind for kind, names in CALLS.items() for name in names.split()}
SHELLS = {"run", "check_output", "check_call", "system", "getoutput", "bash"}
NEUTRAL = (
    "print len str int list sorted range enumerate repr min max sum Path read readlines write loads load dumps decode "
    "split splitlines strip rstrip join format get items keys values startswith endswith"
)
ESCAPE = re.compile(r"^([ \t]*)!(.*)", re.MULTILINE)


def python_steps(code: str) -> Iterator[Step]:
    if cell := re.match(r"\s*%%(?:ba)?sh\b.*\n", code):
        yield from shell_steps(code[cell.end() :])
        return
    code = code[:MAX_PARSED]
    for _, command in ESCAPE.findall(code):
        yield from shell_steps(command)
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(ESCAPE.sub(r"\1pass", code))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        yield Step("other")
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            yield from _call(node)


def _strings(node: ast.AST) -> list[str]:
    """The string that a node spells out, alone or as in `Path("a")` and `["git", "diff"]`."""
    parts = node.args[:1] if isinstance(node, ast.Call) else node.elts if isinstance(node, ast.List) else [node]
    return [part.value for part in parts if isinstance(part, ast.Constant) and isinstance(part.value, str)]


def _call(node: ast.Call) -> Iterator[Step]:
    name = node.func.attr if isinstance(node.func, ast.Attribute) else getattr(node.func, "id", "")
    given = [text for argument in node.args[:1] for text in _strings(argument)]
    receiver = _strings(node.func.value) if isinstance(node.func, ast.Attribute) else []
    if name == "open":
        values = [*node.args, *(keyword.value for keyword in node.keywords if keyword.arg == "mode")]
        writes = any(re.fullmatch("[rbt]*[wax+][bt+]*", text) for value in values for text in _strings(value))
        yield Step("change" if writes else "read", tuple(receiver or given))
    elif name in SHELLS and given:
        yield from shell_steps(" ".join(given))
    elif name in KINDS:
        # What `write_text` is given is the file's content.
        yield Step(KINDS[name], tuple(receiver or ([] if name.startswith("write") else given)))
    elif name not in NEUTRAL.split():
        yield Step("other")
