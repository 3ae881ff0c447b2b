"""Drafts and repairs the food bank's rota."""
