"""Containers: the pinned runtime, and bubblewrap and Docker behind one protocol."""
