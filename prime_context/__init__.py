"""The context engine: keeps every tool result on disk, sends the model less, and lets it fetch the rest."""

from prime_context.config import Config
from prime_context.engine import Engine
from prime_context.errors import BadInput
from prime_context.recovery import RecoveryError

__all__ = ["BadInput", "Config", "Engine", "RecoveryError"]
