"""A household budget, kept in SQLite."""
