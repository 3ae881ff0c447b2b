"""The policy file, and the verdict that it gives a tool call. docs/control.md has the format."""

import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

import regex
import tree_sitter_bash
from pydantic import AfterValidator, Field, field_serializer, model_validator
from tree_sitter import Language, Parser

from prime_context.user_files import FileError, Strict, read_toml, validate
from prime_context.wire.records import ToolCall

Permission = Literal["allow", "ask", "deny"]

MATCH_SECONDS = 2
"""A pattern that backtracks for longer cannot be evaluated."""
# The parts of a shell line that do something. An assignment may change what a later command means.
EFFECTS = {"command", "declaration_command", "unset_command", "variable_assignment", "file_redirect"}
HARMLESS_REDIRECT = regex.compile(r"\d*>&[\d-]|[\d&]?>>? ?/dev/null")
INERT = {"raw_string", "comment"}
SUBSTITUTION = regex.compile(rb"`|[$<>]\(")


def _compiles(pattern: str) -> str:
    try:
        regex.compile(pattern)
    except regex.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    # In double quotes TOML reads \b as a backspace, and the pattern would never match.
    if "\b" in pattern:
        raise ValueError("write a pattern that has a backslash in 'single quotes'")
    return pattern


Pattern = Annotated[str, Field(min_length=1), AfterValidator(_compiles)]
Name = Annotated[str, Field(min_length=1, max_length=64)]


class Rule(Strict):
    name: Name
    verdict: Permission
    tool: Literal["bash", "ipython", "prime_context"] | None = None
    match: Pattern | None = None
    reason: str = ""

    def finds(self, text: str) -> bool:
        return not self.match or bool(regex.search(self.match, text, regex.MULTILINE, timeout=MATCH_SECONDS))

    def covers(self, text: str) -> bool:
        return not self.match or bool(regex.fullmatch(self.match, text, regex.DOTALL, timeout=MATCH_SECONDS))


class Secret(Strict):
    name: Name
    pattern: Pattern | None = None
    env: str | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.pattern is None) == (self.env is None):
            raise ValueError("give either `pattern` or `env`")
        return self

    @field_serializer("pattern", when_used="unless-none")
    def _digest(self, pattern: str) -> str:
        """An arm's settings are published with its run, and a pattern may spell out its secret."""
        return f"sha256:{hashlib.sha256(pattern.encode()).hexdigest()[:8]}"

    def compiled(self) -> regex.Pattern[str]:
        if self.pattern:
            return regex.compile(self.pattern, regex.MULTILINE)
        if not (value := os.environ.get(self.env or "", "").strip()):
            raise FileError(f"`{self.name}` redacts the value of {self.env}, which is not set")
        return regex.compile(regex.escape(value))


@dataclass(frozen=True)
class Ruling:
    verdict: Permission
    rule: str | None = None
    """None if no rule applied."""
    reason: str = ""


class Policy(Strict):
    default: Permission
    rule: list[Rule] = []
    redact: list[Secret] = []

    def judge(self, call: ToolCall) -> Ruling:
        """The strictest rule that applies decides. Raises if the call cannot be evaluated."""
        rules = [rule for rule in self.rule if rule.tool in (None, call.name)]
        text = text_of(call)
        parts = (list(_effects(text)) if call.name == "bash" and rules else []) or [text]
        for verdict in ("deny", "ask"):
            for rule in rules:
                if rule.verdict == verdict and any(map(rule.finds, {text, *filter(None, parts)})):
                    return Ruling(rule.verdict, rule.name, rule.reason)
        # Each part needs a rule of its own, or `ls; rm -r .` would pass for `ls`.
        allowing = [rule for rule in rules if rule.verdict == "allow"]
        used = [next((r.name for r in allowing if (r.covers(part) if part else not r.match)), "") for part in parts]
        return Ruling("allow", ", ".join(dict.fromkeys(used))) if all(used) else Ruling(self.default)


def load_policy(path: Path) -> Policy:
    policy = validate(Policy, read_toml(path), path)
    try:
        for secret in policy.redact:
            secret.compiled()
    except FileError as error:
        raise FileError(f"{path}: {error}") from None
    return policy


def text_of(call: ToolCall) -> str:
    """What rules are matched against: the command or code as it will run, or else the arguments' JSON."""
    arguments = json.loads(call.arguments or "{}")
    source = arguments.get({"bash": "command", "ipython": "code"}.get(call.name))
    return source if isinstance(source, str) else json.dumps(arguments, ensure_ascii=False)


def _effects(command: str) -> Iterator[str]:
    """Each simple command and redirection, however deeply nested; "" for what the parser cannot see into."""
    nodes = [Parser(Language(tree_sitter_bash.language())).parse(command.encode()).root_node]
    if nodes[0].has_error:
        yield ""
    while nodes:
        node = nodes.pop()
        nodes += reversed(node.children)
        if node.type in EFFECTS:
            if not HARMLESS_REDIRECT.fullmatch(text := (node.text or b"").decode()):
                yield text
        elif node.is_named and not node.children and node.type not in INERT and SUBSTITUTION.search(node.text or b""):
            # The parser leaves some substitutions as plain text, as in a here-document or in `${a:-...}`.
            yield ""
