"""Finds the names that hidden tests need, which an agent could not guess."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import PurePosixPath
from typing import NamedTuple

from harness.tasks.mining.candidates import Candidate
from harness.tasks.mining.history import History
from harness.tasks.repository.layout import names_dependencies

WORD = re.compile(r"[A-Za-z_$][\w$]+")
QUOTED = re.compile(r"""(?:"([^"\n]{3,200})"|'([^'\n]{3,200})'|`([^`\n]{3,200})`|(?<=[(, ])/([^/\n]{3,200})/)""")
COMMENT = re.compile(r"(^|\s)(#|//|/\*|\* ).*")
MOST_TEXTS = 100
"""Each costs a search of the repository, and a commit that needs more is beyond any statement."""


class Definition(NamedTuple):
    owner: str
    """The class or function that holds it."""
    name: str
    is_parameter: bool = False


def added_lines(history: History, candidate: Candidate, paths: list[str]) -> list[str]:
    lines = history.diff(candidate.commit, paths, context=0).splitlines()
    return [line[1:] for line in lines if line.startswith("+") and not line.startswith("+++ ")]


def needed_names(history: History, candidate: Candidate) -> list[str]:
    """Names and texts that the commit brings into the source, and that its tests use."""

    def added_code(paths: list[str]) -> str:
        return "\n".join(COMMENT.sub("", line) for line in added_lines(history, candidate, paths))

    commit, parent = candidate.commit.id, candidate.parent
    sources = [path for path in candidate.sources if not names_dependencies(path)]
    tests, source_texts = added_code(candidate.tests), _quoted(added_code(sources))
    old, new, other_files = set[Definition](), set[Definition](), []
    for path in sources:
        after, before = _definitions(path, history.text(commit, path)), _definitions(path, history.text(parent, path))
        if after is None or before is None:
            other_files.append(path)
        else:
            old, new = old | before, new | after
    used = set(WORD.findall(tests))
    modules = {_module(path) for path in sources if path not in history.files(parent)}
    needed = used & {*modules, *_unguessable(old, new, tests)}
    # Of words in another language, and of messages and keys, only those count that the parent has nowhere.
    words = used & {*WORD.findall(added_code(other_files)), *source_texts}
    joined = "\n".join(source_texts)
    texts = {text for text in _quoted(tests) if re.search(r"[A-Za-z]{3}", text) and text in joined}
    unknown = (text for text in sorted(words | texts) if not history.mentions(parent, text))
    return sorted({*needed, *islice(unknown, MOST_TEXTS)})


def _module(path: str) -> str:
    file = PurePosixPath(path)
    return file.parent.name if file.stem in ("__init__", "index", "mod") else file.stem


def missing_from(statement: str, names: Iterable[str]) -> list[str]:
    def is_given(name: str) -> bool:
        # A sentence may start with a name such as `median`, and so capitalise it.
        spellings = "|".join(map(re.escape, {name, name[:1].upper() + name[1:]}))
        return bool(re.search(rf"(?<!\w)({spellings})(?!\w)", statement))

    return [name for name in names if not is_given(name)]


def _quoted(code: str) -> set[str]:
    return {"".join(groups).strip("^$ ") for groups in QUOTED.findall(code)}


def _unguessable(old: set[Definition], new: set[Definition], tests: str) -> Iterator[str]:
    old_names = {each.name for each in old if not each.is_parameter}
    old_parameters = {each.name for each in old if each.is_parameter}
    old_owners = {each.owner for each in old}
    for owner, name, is_parameter in new - old:
        if is_parameter:
            # A new helper may only be handed what callers could pass before.
            is_new = name not in old_parameters or (owner in old_owners and "._" not in owner.replace(".__", "."))
            if is_new and re.search(rf"[(,\s]{name}=", tests):
                yield name
        # A method that other classes have, or one that Python calls itself, follows from the behaviour.
        elif name not in old_names and not re.fullmatch(r"__\w+__", name):
            used_as_member = re.search(rf"[.'\"]{name}\b|\b{name}=|def {name}\b", tests)
            if used_as_member or not owner:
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
                yield Definition(owner, node.name)
            yield from _defined_in(node, f"{owner}.{node.name}", in_function or not isinstance(node, ast.ClassDef))
            continue
        if isinstance(node, ast.arg):
            yield Definition(owner, node.arg, is_parameter=True)
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            yield Definition(owner, node.attr)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and not in_function:
            yield Definition(owner, node.id)
        elif isinstance(node, ast.alias) and not in_function and (node.asname or getattr(parent, "level", None)):
            # The package offers a name of its own in a new place.
            yield Definition(owner, node.asname or node.name)
        yield from _defined_in(node, owner, in_function)
