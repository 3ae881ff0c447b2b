"""Whether a request holds what its arm expects of it."""

import html
import re
import unicodedata
from collections.abc import Sequence

from arms.protocols import Expectation
from harness.gateway.tools import declared_tools, offered_tools
from harness.store.first_request import SentRequest
from prime_context.wire.records import System, User

# Claude Code leaves these out of an instruction file.
COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)


def unmet(expectations: Sequence[Expectation], sent: SentRequest) -> list[Expectation]:
    """Text counts only where the host put it: an agent that prints a file has not been given it as instructions."""
    texts = [message.text for message in sent.request.messages if isinstance(message, System | User)]
    texts += [tool.get("description") or "" for _, tool in declared_tools(sent.body)]
    text, tools = _bare("\n".join(texts)), [_tool_name(name) for name in offered_tools(sent)]

    def holds(expectation: Expectation) -> bool:
        if expectation.kind == "text":
            return all(_bare(part) in text for part in COMMENT.split(expectation.value))
        wanted = _tool_name(expectation.value)
        if expectation.kind == "tool_prefix":
            return any(name.startswith(wanted) for name in tools)
        return any(_is_named(name, wanted) for name in tools)

    return [expectation for expectation in expectations if not holds(expectation)]


def describe_unmet(expectations: Sequence[Expectation]) -> str:
    verbs = {"text": "did not reach the model", "tool": "was not offered", "tool_prefix": "offered no tool"}
    return ", and ".join(f"{expectation.what} {verbs[expectation.kind]}" for expectation in expectations)


def _bare(text: str) -> str:
    """Without what a host may change: white space, a byte order mark and the escapes of XML."""
    return "".join(unicodedata.normalize("NFC", html.unescape(text)).replace("\ufeff", "").split())


def _tool_name(name: str) -> str:
    return re.sub(r"[-.]", "_", name)


def _is_named(offered: str, wanted: str) -> bool:
    """A tool may be expected without its namespace. A star stands for a server's tools, which are not listed."""
    if offered.endswith("*"):
        return wanted.startswith(offered.removesuffix("*"))
    return offered == wanted or offered.endswith(f"__{wanted}")
