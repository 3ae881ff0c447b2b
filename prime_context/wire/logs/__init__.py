"""Agents' logs, read back as the model calls that were made."""
