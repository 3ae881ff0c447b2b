"""Permit intake for the City of Alder Mesa."""

__version__ = "2.0.0.dev3"
