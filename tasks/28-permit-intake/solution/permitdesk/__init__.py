"""Permit intake for the City of Alder Mesa."""
