"""The context engine: keeps every tool result on disk, sends the model less, and lets it fetch the rest."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from prime_context.config import Config
    from prime_context.engine import Engine
    from prime_context.errors import BadInput
    from prime_context.recovery.tool import RecoveryError

__all__ = ["BadInput", "Config", "Engine", "RecoveryError"]

_MODULES = {"BadInput": "errors", "Config": "config", "Engine": "engine", "RecoveryError": "recovery.tool"}


def __getattr__(name: str) -> Any:
    """Loaded on first use, since `--help` and the readers of `wire` need none of the engine."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
