"""Finds the names that hidden tests need, which an agent could not guess."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from harness.tasks.mining.candidates import Candidate
from harness.tasks.mining.history import History

WORD = re.compile(r"[A-Za-z_$][\w$]+")
QUOTED = re.compile(r"""(?:"([^"\n]{3,200})"|'([^'\n]{3,200})'|`([^`\n]{3,200})`|(?<=[(, ])/([^/\n]{3,200})/)""")
COMMENT = re.compile(r"(^|\s)(#|//|/\*|\* ).*")


def added_lines(history: History, candidate: Candidate, paths: list[str]) -> list[str]:
    lines = history.diff(candidate.commit, paths, context=0).splitlines()
    return [line[1:] for line in lines if line.startswith("+") and not line.startswith("+++ ")]


def needed_names(history: History, candidate: Candidate) -> list[str]:
    """Names and texts that the commit brings into the source, and that its tests use."""
    commit, parent = candidate.commit.id, candidate.parent
    tests = "\n".join(COMMENT.sub("", line) for line in added_lines(history, candidate, candidate.tests))
    source = "\n".join(COMMENT.sub("", line) for line in added_lines(history, candidate, candidate.sources))
    used = set(WORD.findall(tests))
    needed, unsure = set(), set()
    for path in candidate.sources:
        if path not in history.files(parent):
            file = PurePosixPath(path)
            needed.add(file.parent.name if file.stem in ("__init__", "index", "mod") else file.stem)
        after, before = _definitions(path, history.text(commit, path)), _definitions(path, history.text(parent, path))
        if after is None or before is None:
            unsure.update(
                WORD.findall("\n".join(COMMENT.sub("", line) for line in added_lines(history, candidate, [path])))
            )
        else:
            parameters = {name for _, name, parameter in after - before if parameter}
            needed.update(name for name in parameters if re.search(rf"[(,\s]{name}=", tests))
            needed.update(_used_from_elsewhere(after - before, before, tests))
    # An error message or a key that the tests compare with.
    texts = {
        text
        for text in _quoted(tests)
        if re.search(r"[A-Za-z]{3}", text) and any(text in own for own in _quoted(source))
    }
    return sorted((needed & used) | {text for text in (unsure & used) | texts if not history.mentions(parent, text)})


def missing_from(statement: str, names: Iterable[str]) -> list[str]:
    def is_given(name: str) -> bool:
        # A sentence may start with a name such as `median`, and so capitalise it.
        spellings = "|".join(map(re.escape, {name, name[:1].upper() + name[1:]}))
        return bool(re.search(rf"(?<!\w)({spellings})(?!\w)", statement))

    return [name for name in names if not is_given(name)]


def _quoted(code: str) -> set[str]:
    return {"".join(groups).strip("^$ ") for groups in QUOTED.findall(code)}


Definition = tuple[str, str, bool]
"""The class or function that holds it, its name, and whether it is a parameter."""


def _used_from_elsewhere(new: set[Definition], old: set[Definition], tests: str) -> Iterator[str]:
    known = {name for _, name, parameter in old if not parameter}
    for owner, name, parameter in new:
        # A method that the file has elsewhere, or one that Python calls itself, follows from the behaviour.
        guessable = name in known or (name.startswith("__") and name.endswith("__"))
        if (
            not parameter
            and not guessable
            and (not owner or re.search(rf"[.'\"]{name}\b|\b{name}=|def {name}\b", tests))
        ):
            yield name


def _definitions(path: str, text: str) -> set[Definition] | None:
    """None if this is not Python that we can parse."""
    if not path.endswith((".py", ".pyi")):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return set(_defined_in(ast.parse(text), "", in_function=False))
    except (SyntaxError, ValueError, RecursionError):
        return None


def _defined_in(parent: ast.AST, owner: str, in_function: bool) -> Iterator[Definition]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            if not in_function:
                yield owner, node.name, False
            yield from _defined_in(node, f"{owner}.{node.name}", in_function or not isinstance(node, ast.ClassDef))
            continue
        if isinstance(node, ast.arg):
            yield owner, node.arg, True
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            yield owner, node.attr, False
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and not in_function:
            yield owner, node.id, False
        elif isinstance(node, ast.alias) and not in_function and (node.asname or getattr(parent, "level", None)):
            # The package offers a name of its own in a new place.
            yield owner, node.asname or node.name, False
        yield from _defined_in(node, owner, in_function)
