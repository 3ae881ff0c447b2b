"""The result tables, and reports made from a run folder alone."""
