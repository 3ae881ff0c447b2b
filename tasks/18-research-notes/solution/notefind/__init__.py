"""Ranked search over a research group's notes."""

from notefind.index import Index, build

__all__ = ["Index", "build"]
