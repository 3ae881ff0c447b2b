"""Tells the user's own words from what a host writes in the user's role, and finds the constraints in them."""

import re
from collections.abc import Iterator
from itertools import islice

SCANNED = 64_000
"""Characters read of one message, half from each end. What lies between is pasted material."""
SENTENCE = 600

SUMMARY = re.compile(
    r"\s*(?:The conversation [\w ]{0,40} compacted into"  # pi, Prime Agent and the built-in agent
    r"|This session is being continued from a previous conversation"  # Claude Code
    r"|Another language model started to solve this problem"  # Codex
    r"|[<\[#* ]{0,4}(?:(?:conversation|context|compacted)[ _-])?summary(?: of (?:the )?\w+ ?\w*)?(?:[>\]:.*\n]|$))",
    re.IGNORECASE,
)
LOOKS_BACK = re.compile(r"summary|compact|earlier|so far|previous", re.IGNORECASE)
HOST_NOTICE = re.compile(
    r"\s*(?:The following is a summary of a branch|Ran `|\[Request interrupted|# AGENTS\.md instructions"
    r"|Caveat: The messages below|<(?:conversation|skill|autonomous|omitted|note)\b"
    r"|No human input is available in autonomous mode|Autonomous quality gate failed)"
)
# Hosts name their wrappers with several words, as in <system-reminder>; people write <task> or <rules>.
WRAPPER = re.compile(r"^[ \t]*<([a-z]+(?:[_-][a-z]+)+)(?: [^<>\n]*)?>", re.MULTILINE)
MOST_WRAPPERS = 200
QUOTED = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|^[ \t]*>[^\n]*", re.DOTALL | re.MULTILINE)

BULLET = re.compile(r"[ \t]*(?:[-*•]|\d{1,3}[.)])[ \t]+")
BLOCK_END = re.compile(rf"\n[ \t\r]*\n|\n(?={BULLET.pattern}|#)")
SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)\s+|(?<=。)\s*")
FIRM = re.compile(
    r"\b(?:never|always|must(?:n['\u2019]t)?|do not|don['\u2019]?t(?! (?:know|think|see|understand|get)\b)|shall"
    r"|may not|forbidden|prohibited|not allowed|off.limits|under no circumstances|from now on|at all times|no longer"
    r"|constraints?|(?:requirements?|rules?|important)(?=\W{0,3}(?::|$)))\b",
    re.IGNORECASE,
)
# German, French, Spanish, Portuguese, Italian, Dutch and Russian; then Chinese, Japanese and Korean, with no word ends.
FIRM_ABROAD = re.compile(
    r"\b(?:nie(?:mals)?|immer|muss|müssen|darf|dürfen|jamais|toujours|doit|doivent|nunca|siempre|deben?|sempre|devem?"
    r"|mai|devono|nooit|altijd|moet(?:en)?|никогда|всегда|нельзя|долж\w+)\b"
    r"|必须|必須|禁止|不要|不得|不能|始终|必ず|絶対|ないで|반드시|절대|항상",
    re.IGNORECASE,
)
MILD = re.compile(
    r"\b(?:only|avoid|should(?:n['\u2019]t)?|make sure|be sure|ensure|ha(?:s|ve) to|needs? to|required"
    r"|at (?:most|least)|no more than|without|instead|unchanged|untouched|remember|prefer|you (?:may|can now))\b"
    r"|^(?:(?:please|and|but|also),? )?(?:no|use|keep|leave|preserve|stick|stop|ignore|forget)\b(?!,| going)",
    re.IGNORECASE,
)


def is_summary(text: str) -> bool:
    return bool(SUMMARY.match(text) or SUMMARY.match(_unwrapped(text)))


def own_words(text: str) -> str:
    text = _unwrapped(text)
    return "" if SUMMARY.match(text) or HOST_NOTICE.match(text) else text


def _unwrapped(text: str) -> str:
    parts, end = [], 0
    for tag in islice(WRAPPER.finditer(text), MOST_WRAPPERS):
        if tag.start() >= end and (close := text.find(f"</{tag[1]}>", tag.end())) >= 0:
            parts.append(text[end : tag.start()])
            end = close + len(f"</{tag[1]}>")
    text = "".join([*parts, text[end:]]).strip()
    return text if len(text) <= SCANNED else f"{text[: SCANNED // 2]}\n\n{text[-SCANNED // 2 :]}"


def constraints(words: str) -> Iterator[tuple[str, bool]]:
    """Each sentence that lays something down, as it was written, and whether it does so firmly."""
    listing = False
    for block in filter(str.strip, BLOCK_END.split(QUOTED.sub("\n", words))):
        bullet = BULLET.match(block)
        text = block[bullet.end() if bullet else 0 :].strip()
        if bullet and listing:
            yield clip(text, SENTENCE), True
            continue
        for sentence in filter(None, SENTENCE_END.split(text)):
            firm = bool(FIRM.search(sentence) or FIRM_ABROAD.search(sentence))
            # The items under "Never touch these:" are constraints, whatever their wording.
            listing = firm and (sentence.rstrip("*").endswith(":") or sentence.startswith("#"))
            if firm or (MILD.search(sentence) and not sentence.endswith("?")):
                yield clip(sentence, SENTENCE), firm


def clip(text: str, size: int) -> str:
    return text if len(text) <= size else f"{text[:size]}…"
