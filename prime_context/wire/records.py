"""A conversation with a model, in no particular API's spelling."""

from dataclasses import dataclass
from typing import Any, Literal

Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """JSON text as the model wrote it, which may be invalid."""


@dataclass(frozen=True, slots=True)
class System:
    text: str


@dataclass(frozen=True, slots=True)
class User:
    text: str


@dataclass(frozen=True, slots=True)
class Assistant:
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    native: tuple[Json, ...] = ()
    """The reply as its API spelled it. Signed reasoning has to be handed back untouched and in order."""
    compacted: bool = False
    """Whether it came with the provider's own summary. The model then no longer sees what stands before it."""


@dataclass(frozen=True, slots=True)
class Image:
    media_type: str
    data: str
    """Base64."""


@dataclass(frozen=True, slots=True)
class ToolResult:
    call_id: str
    text: str
    is_error: bool = False
    images: tuple[Image, ...] = ()


Message = System | User | Assistant | ToolResult


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    parameters: Json


@dataclass(frozen=True, slots=True)
class Request:
    model: str
    messages: tuple[Message, ...]
    tools: tuple[Tool, ...] = ()
    effort: str | None = None
    allow_calls: bool = True


@dataclass(frozen=True, slots=True)
class Usage:
    """Tokens in four disjoint buckets. `output` includes reasoning."""

    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    long_cache_write: int = 0
    """The part of `cache_write` kept at the dearer retention: one hour at Anthropic, twelve at OpenAI."""
    billed_usd: float | None = None
    """What the provider says the call cost, if it says."""
    service_tier: str | None = None
    speed: str | None = None
    inference_geo: str | None = None
    web_searches: int = 0
    """Those that the provider ran, and bills apart from tokens."""
    advisors: tuple[tuple[str, "Usage"], ...] = ()
    """The models that the provider consulted during the call, with their usage, which the buckets leave out."""

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write

    @property
    def total(self) -> int:
        return self.prompt + self.output


@dataclass(frozen=True, slots=True)
class Reply:
    message: Assistant
    usage: Usage | None
    stop: Literal["done", "length"] = "done"
    refusal: str | None = None
    """Why the model or its provider declined to go on. The message then has no calls, since none may be run."""
