"""The steps of a shell command line."""

import functools
import posixpath
import re
from collections.abc import Iterator, Sequence

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from prime_context.intents.intent import MAX_PARSED, Kind, Step

NEUTRAL = "cd pushd popd echo printf true false : test [ export set unset exit pwd read basename dirname which type"
PROGRAMS: dict[Kind, str] = {
    "read": "cat nl head tail bat less more sed awk cut sort uniq tr column jq diff cmp od xxd hexdump zcat",
    "search": "grep egrep fgrep rg ag ack find fd ls tree wc du stat file md5sum sha256sum realpath",
    "change": "mv cp rm mkdir rmdir touch tee chmod ln patch apply_patch truncate install unzip",
    "poll": "sleep wait ps pgrep jobs top uptime date df free journalctl squeue nvidia-smi ss lsof",
}
KINDS = {name: kind for kind, names in PROGRAMS.items() for name in names.split()}
VALIDATORS = re.compile(
    r"(?:py\.?test|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|mypy|pyright|ruff|flake8|pylint|eslint|tsc"
    r"|golangci-lint|shellcheck|py_compile|gcc|g\+\+|clang|javac|rustc|make|(?:run_?)?tests?(?:(?:[_-]\w+)?\.(?:py|sh))?)"
)
# Programs whose first words say what they do.
RUNNERS = re.compile(r"npm|pnpm|yarn|bun|deno|node|go|cargo|mvnw?|gradlew?|dotnet|mise|just|rake|mix|swift|manage\.py")
VALIDATING = re.compile(r"(?:--)?(?:test|check|lint|vet|build|compile|clippy|typecheck|verify|ci)\b")
INSTALLING = {"install", "add", "remove", "uninstall", "update", "fmt", "format"}
WATCHED = {"gh", "kubectl", "docker", "systemctl"}
WATCHING = {"view", "list", "checks", "status", "get", "describe", "logs", "ps", "watch"}
GIT: dict[Kind, str] = {
    "read": "diff show blame cat-file",
    "search": "grep log ls-files ls-tree rev-parse merge-base rev-list",
    "poll": "status",
    "change": "apply am checkout switch restore reset revert merge rebase pull stash cherry-pick mv rm clean",
}
WRAPPERS = {"sudo", "env", "time", "timeout", "nice", "nohup", "xargs", "command", "exec", "npx", "uvx", "bunx"}
LAUNCHERS = {("uv", "run"), ("poetry", "run"), ("bundle", "exec"), ("pnpm", "exec")}
INTERPRETER = re.compile(r"python[\d.]*|(?:ba|z)?sh")
# Their first operand is a program or a pattern.
SCRIPTED = {"sed", "awk", "jq", "grep", "egrep", "fgrep", "rg", "ag", "ack", "perl"}
SENDING = re.compile(r"-[a-zA-Z]*[XdFToO]|--(?:request|data|form|json|upload|output|remote)")
NUMBERING = {"cat", "grep", "egrep", "fgrep", "rg"}
NUMBER_FLAG = re.compile(r"-[a-zA-Z]*n|--(?:line-)?number")
MAX_DEPTH = 3


def patched_files(patch: str) -> list[str]:
    return re.findall(r"^(?:\*\*\* (?:Add|Update|Delete) File: |\+\+\+ b/)(.+)", patch, re.MULTILINE)


@functools.cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


def shell_steps(script: str, depth: int = 0) -> Iterator[Step]:
    if depth > MAX_DEPTH:
        yield Step("other")
        return
    root = Parser(_language()).parse(script[:MAX_PARSED].encode("utf-8", "replace")).root_node
    if root.has_error:
        yield Step("other")
    # Shared, so that a script of many patches names each file once.
    patched = iter(patched_files(script))
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if node.type == "command":
            words = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
            yield from _command(list(map(_word, words)), patched, depth)
        elif node.type == "file_redirect" and (target := node.child_by_field_name("destination")):
            writes = any(child.type in (">", ">>", "&>", "&>>", ">|") for child in node.children)
            if writes and not _word(target).startswith("/dev/"):
                yield Step("change", (_word(target),))
        waiting += reversed(node.named_children)


def _word(node: Node) -> str:
    text = (node.text or b"").decode("utf-8", "replace")
    return text[1:-1] if node.type in ("string", "raw_string") else text


def _unwrapped(words: Sequence[str]) -> Sequence[str]:
    """The words from the program that does the work."""
    at = 0
    while at < len(words):
        if tuple(words[at : at + 2]) in LAUNCHERS:
            at += 2
        elif words[at] in WRAPPERS or (at and re.match(r"-|\d|\w+=|\{\}", words[at])):
            at += 1
        else:
            break
    return words[at:]


def _command(words: Sequence[str], patched: Iterator[str], depth: int) -> Iterator[Step]:
    path, *rest = _unwrapped(words) or ["env"]
    name = posixpath.basename(path)
    flags = [word for word in rest if word.startswith("-")]
    operands = [word for word in rest if not word.startswith("-")]
    if INTERPRETER.fullmatch(name) and operands:
        inline = re.fullmatch("-[a-z]*c", [path, *rest][rest.index(operands[0])])
        if inline and name.endswith("sh"):
            yield from shell_steps(operands[0], depth + 1)
            return
        if not inline:
            name, operands = posixpath.basename(operands[0]), operands[1:]
            # A script of the user's own, whatever it is called.
            name = "" if name in KINDS else name
    if name in NEUTRAL.split() and "/" not in path:
        return
    if (name, operands[1:2]) == ("gh", ["diff"]):
        yield Step("read", written=True)
        return
    if name == "git":
        yield _git(rest)
        return
    files = tuple(word for word in operands[name in SCRIPTED :] if not word.isdigit() and "$(" not in word)
    kind = _kind(name, flags, operands)
    if name == "apply_patch":
        files = tuple(patched)
    elif KINDS.get(name) not in ("read", "change"):
        files = tuple(word for word in files if re.search(r"/|\.\w", word) and not re.search(r"[\s*]", word))
    yield Step(kind, files, written=name == "diff", numbers_lines=_numbers_lines(name, flags))


def _numbers_lines(name: str, flags: Sequence[str]) -> bool:
    return name == "nl" or (name in NUMBERING and any(map(NUMBER_FLAG.match, flags)))


def _kind(name: str, flags: Sequence[str], operands: Sequence[str]) -> Kind:
    in_place = name in ("sed", "perl") and any(re.match("-[a-zA-Z]*i|--in-place", flag) for flag in flags)
    if in_place or {"--fix", "--write", "-delete"} & set(flags):
        return "change"
    if name == "find" and "-exec" in flags:
        return "search" if any(KINDS.get(word) in ("read", "search") for word in operands[1:]) else "other"
    if name in KINDS:
        return KINDS[name]
    if VALIDATORS.fullmatch(name):
        return "validate"
    if RUNNERS.fullmatch(name) or name in ("pip", "uv"):
        if any(map(VALIDATING.match, [*operands[:2], *flags[:1]])):
            return "validate"
        return "change" if INSTALLING & set(operands[:2]) else "other"
    if (name in WATCHED and WATCHING & set(operands[:2])) or (name == "curl" and not any(map(SENDING.match, flags))):
        return "poll"
    return "other"


def _git(words: Sequence[str]) -> Step:
    operands = [w for at, w in enumerate(words) if not w.startswith("-") and words[at - 1 : at] not in (["-C"], ["-c"])]
    verb = operands[0] if operands else ""
    kind: Kind = next((kind for kind, verbs in GIT.items() if verb in verbs.split()), "other")
    diff = verb in ("diff", "show") or (verb == "log" and "-p" in words)
    files = tuple(word.rpartition(":")[2] for word in operands[1:] if re.search(r"\w\.[A-Za-z]\w*$", word))
    return Step("read" if diff else kind, files, written=diff)
