"""Comparisons as Markdown, HTML, JSON, charts and terminal text."""
