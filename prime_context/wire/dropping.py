"""What a provider drops from a history on its own side, although the client still sends it."""

from prime_context.wire.records import Json

SAFE_EDITS = ("clear_thinking_", "compact_")
"""Anthropic's edits that drop no result, or drop everything before a block that the history then holds."""


def is_compaction(part: Json) -> bool:
    """Whether a block of Messages, or an item of Responses, is the provider's summary of all before it."""
    return part.get("type") == "compaction"


def may_drop_results(options: Json) -> bool:
    """Whether a request lets the provider drop one result and keep a later one. An edit that is not known may."""
    management = options.get("context_management") or ()
    # Responses has a list, and does not say what its compaction keeps. Messages has the list inside an object.
    edits = (management.get("edits") or ()) if isinstance(management, dict) else management
    unsafe = (not (isinstance(edit, dict) and str(edit.get("type")).startswith(SAFE_EDITS)) for edit in edits)
    return options.get("truncation") == "auto" or any(unsafe)
