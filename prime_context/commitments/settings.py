"""Which model observes, and how long it is waited for."""

import os
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from prime_context.advice.calls import THINKING_TOKENS
from prime_context.errors import BadInput

PREFIX = "PRIME_COMMITMENT_OBSERVER_"
VARIABLES = ("provider", "model", "timeout_ms", "api_key", "base_url", "temperature", "max_tokens")
USERS_PATIENCE = 0.1
"""As a share of the timeout."""


class ObserverSettings(BaseModel):
    """As they stand, these read nothing of the user's and give the same ledger every time, as a benchmark needs."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    provider: str | None = None
    model: str | None = None
    timeout_ms: int = Field(default=30_000, gt=0, le=600_000)
    api_key: str | None = Field(default=None, repr=False)
    base_url: str | None = Field(default=None, pattern=r"^https?://\S+$")
    temperature: float | None = Field(default=None, ge=0, le=2)
    max_tokens: int = Field(default=2048 + THINKING_TOKENS, gt=0)
    patience: float | None = None
    """Seconds that a user waits for an observer which is still running. None waits for its timeout."""

    @classmethod
    def from_environment(cls) -> Self:
        # With the base URL's name mistyped, the key would go to the conversation's provider.
        known = [PREFIX + name.upper() for name in VARIABLES]
        if unknown := [name for name in os.environ if name.startswith(PREFIX) and name not in known]:
            raise BadInput(f"there is no setting {unknown[0]}; its end must be one of {', '.join(VARIABLES).upper()}")
        given = {name: value for name in VARIABLES if (value := os.environ.get(PREFIX + name.upper(), "").strip())}
        if "provider" in given and "model" not in given:
            raise BadInput(f"{PREFIX}PROVIDER needs {PREFIX}MODEL")
        try:
            chosen = cls.model_validate(given)
        except ValidationError as error:
            first = error.errors()[0]
            raise BadInput(f"{PREFIX}{str(first['loc'][0]).upper()}: {first['msg']}") from None
        return chosen.model_copy(update={"patience": USERS_PATIENCE * chosen.timeout_ms / 1000})
