"""The context engine."""
