"""Rebuilds conversations from rescued mail."""
