"""Tells text that the model reads to understand (code, diffs, documents) from logs, data and listings."""

import re

from prime_context.wire.content import arguments_object
from prime_context.wire.records import ToolCall

_SUFFIX = (
    r"(?:\.(?:pyi?|[cm]?[jt]sx?|go|rs|[ch](?:pp)?|cc|cs|java|kt|scala|swift|rb|php|lua|pl|exs?|hs|sh|sql|proto|tf"
    r"|html|s?css|vue|svelte|json|toml|ya?ml|ini|cfg|md|rst|tex|diff|patch)|Makefile|Dockerfile|README)(?![\w./-])"
)
SOURCE_FILE = re.compile(_SUFFIX)
# A pager given a source file within one simple command, or a diff. `cat > a.py` and `a.py | head` are neither.
READ_COMMAND = re.compile(
    rf"\b(?:cat|nl|head|tail|bat|sed -n(?: '[^']*')?)\s[^|;&<>\n]{{0,500}}{_SUFFIX}|\bgit (?:diff|show)\b"
)
# After any line number: a statement, a comment, Markdown, or the start of a sentence.
WRITTEN_LINE = re.compile(
    r"[\s\d]*+[→:|+]?\s*+(?:"
    r"(?:def|class|import|from|return|if|else|for|while|func|fn|function|const|let|var|export|public|private)[ :(]"
    r"|[})]|//|/?\*|#+ |- |```|(?:[A-Za-z']+[,.]? ){7})"
)
TRACEBACK = re.compile(r"^(?:Traceback \(|E   )", re.MULTILINE)
WRITTEN_SHARE = 0.25


def is_source(call: ToolCall, text: str) -> bool:
    return _asks_for_source(call) or _looks_written(text)


def _asks_for_source(call: ToolCall) -> bool:
    reads_files = re.search("read|view", call.name, re.IGNORECASE)
    values = arguments_object(call.arguments).values()
    texts = (" ".join(map(str, value)) if isinstance(value, list) else str(value) for value in values)
    return any(map((SOURCE_FILE if reads_files else READ_COMMAND).search, texts))


def _looks_written(text: str) -> bool:
    # A test run quotes a good deal of code.
    if TRACEBACK.search(text):
        return False
    lines = [line for line in text.split("\n") if line.strip()]
    # A log repeats its sentences with other numbers in them; an author does not.
    written = {re.sub(r"\d+", "", line) for line in lines if WRITTEN_LINE.match(line)}
    return len(written) > max(1, WRITTEN_SHARE * len(lines))
