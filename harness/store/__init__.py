"""The run folder, and what each attempt records in it."""
