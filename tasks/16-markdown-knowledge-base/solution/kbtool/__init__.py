"""Keeps a Markdown knowledge base in house style."""
