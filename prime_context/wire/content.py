"""Spellings that the model APIs share."""

import json
import math
from typing import Any

from prime_context.wire.records import Image, Json, Usage

MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
"""What reading JSON of the wrong shape raises."""


class WireError(ValueError):
    """A body or stream that is not what its API defines."""


def text_of(content: str | list[Json] | None) -> str:
    """The text of a string or of a list of parts, leaving out images and the like."""
    if content is None or isinstance(content, str):
        return content or ""
    return "\n".join(part["text"] for part in content if isinstance(part.get("text"), str))


def read_data_url(url: object) -> Image | None:
    if not isinstance(url, str) or not url.startswith("data:"):
        return None
    media_type, base64, data = url.removeprefix("data:").partition(";base64,")
    return Image(media_type, data) if base64 else None


def write_data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{image.data}"


def arguments_object(arguments: str) -> Json:
    """A call's arguments for a format that stores an object. Text that is not one is kept under `_raw`."""
    try:
        parsed: Any = json.loads(arguments)
    except (ValueError, RecursionError):
        parsed = None
    return parsed if isinstance(parsed, dict) else {"_raw": arguments}


def are_counts(*values: object) -> bool:
    return all(isinstance(value, int) and value >= 0 for value in values)


def inclusive_usage(body: Json, prompt_key: str, output_key: str) -> Usage | None:
    """Usage from the OpenAI APIs, whose prompt count includes cache reads and writes."""
    usage = body.get("usage") or {}
    details = usage.get(f"{prompt_key}_details") or {}
    # DeepSeek has a field of its own for hits.
    read = details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or 0
    written = details.get("cache_write_tokens") or 0
    if not are_counts(usage.get(prompt_key), usage.get(output_key), read, written):
        return None
    prompt, output = _whole_counts(usage, prompt_key, output_key, read + written)
    if read + written > prompt:
        return None
    # Some providers have an object of their own there.
    billed = usage["cost"] if isinstance(usage.get("cost"), int | float) and 0 <= usage["cost"] < math.inf else None
    if billed is not None and usage.get("is_byok"):
        # With the user's own key, OpenRouter's `cost` is only its fee.
        billed += (usage.get("cost_details") or {}).get("upstream_inference_cost") or 0
    return Usage(
        input=prompt - read - written,
        cache_read=read,
        cache_write=written,
        output=output,
        long_cache_write=(details.get("cache_write_tokens_details") or {}).get("ttl_12h_tokens") or 0,
        billed_usd=billed,
        service_tier=body.get("service_tier"),
    )


def _whole_counts(usage: Json, prompt_key: str, output_key: str, cached: int) -> tuple[int, int]:
    """The prompt and the output, with any tokens that the provider counts outside them."""
    prompt, output, total = usage[prompt_key], usage[output_key], usage.get("total_tokens")
    reasoning = (usage.get(f"{output_key}_details") or {}).get("reasoning_tokens")
    rest = total - prompt - output if isinstance(total, int) else 0
    if rest == cached != reasoning and cached:
        return prompt + cached, output
    if rest > 0:
        # Gemini and xAI leave reasoning out of the output, and Gemini shows it nowhere but in the total.
        return prompt, output + rest
    return prompt, output + reasoning if isinstance(reasoning, int) and reasoning > output else output


def write_inclusive_usage(usage: Usage | None, prompt_key: str, output_key: str) -> Json | None:
    if usage is None:
        return None
    return {
        prompt_key: usage.prompt,
        f"{prompt_key}_details": {"cached_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write},
        output_key: usage.output,
        f"{output_key}_details": {"reasoning_tokens": 0},
        "total_tokens": usage.total,
    }
