"""What an arm's requests must hold, if its files and servers have reached the model."""

import re
from collections.abc import Iterator

from arms.protocols import Expectation
from arms.variant.files import Files
from arms.variant.settings import Variant

LOADED = {
    "claude-code": r"(~/\.claude/|\.claude/)?CLAUDE\.md|CLAUDE\.local\.md|(~/)?\.claude/rules/.*\.md",
    "codex": r"(~/\.codex/)?AGENTS(\.override)?\.md",
    "pi": r"(~/\.pi/agent/)?(AGENTS(\.override)?|CLAUDE)\.md|(~/\.pi/agent|\.pi)/(APPEND_)?SYSTEM\.md",
    "prime-agent": r"(~/\.prime/agent/)?(AGENTS|CLAUDE)\.md",
}
"""The instruction files that each driver's host reads as it starts."""
PRECEDENCE = ("AGENTS.override.md", "AGENTS.md", "CLAUDE.md")
"""Of these, a host other than Claude Code reads only the first that a folder has."""
USUAL_NAME = re.compile(r"(~/(\.\w+/)?)?(AGENTS?|CLAUDE)\.md", re.IGNORECASE)
FRONT_MATTER = re.compile(r"\A---\n.*?\n---[ \t]*\n", re.DOTALL)
COMMENT = re.compile(r"<!--.*?(-->|\Z)", re.DOTALL)
SURELY_SENT = 4000
"""Characters from a file's start. A host may cut a long file short."""


def expectations_of(variant: Variant, driver: str | None) -> Iterator[Expectation]:
    """`driver` is None for the built-in agent."""
    if variant.expect:
        yield from (Expectation(f"the text {text!r} of [expect]", "text", text) for text in variant.expect.text)
        yield from (Expectation(f"the tool {name} of [expect]", "tool", name) for name in variant.expect.tools)
    for place, text in _instructions(variant.files or {}, driver).items():
        if line := _telling_line(text):
            yield Expectation(f"the file {place}", "text", line)
    # Nothing says what another command calls a server's tools.
    if driver != "command":
        for name in variant.mcp or ():
            spelled = name.replace("-", "_") if driver in ("codex", "pi") else name
            yield Expectation(f"the MCP server {name}", "tool_prefix", f"mcp__{spelled}__")


def _instructions(files: Files, driver: str | None) -> dict[str, str]:
    if driver not in LOADED:
        return {}
    present = {place: file for place, file in files.items() if file}
    places = [place for place in present if re.fullmatch(LOADED[driver], place)]
    if driver != "claude-code":
        places = [place for place in places if not _is_shadowed(place, places)]
    # Instructions only under another host's name, or a mistyped one, were still meant to be read.
    places = places or [place for place in present if USUAL_NAME.fullmatch(place)][:1]
    return {place: present[place].data.decode(errors="replace") for place in places}


def _is_shadowed(place: str, others: list[str]) -> bool:
    folder, slash, name = place.rpartition("/")
    earlier = PRECEDENCE[: PRECEDENCE.index(name)] if name in PRECEDENCE else ()
    return any(folder + slash + other in others for other in earlier)


def _telling_line(text: str) -> str:
    """The longest line that a host is sure to send. Empty for a rule that is loaded only with certain files."""
    if header := FRONT_MATTER.match(text):
        if re.search(r"^paths\s*:", header[0], re.MULTILINE):
            return ""
        text = text[header.end() :]
    lines = COMMENT.sub("\n", text[:SURELY_SENT]).split("\n")
    return max((line.strip() for line in lines), key=len)
