"""Merges calendar exports into one agenda."""
