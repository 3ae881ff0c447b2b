"""A run: what to do, the plan, scheduling, and resuming. Nothing here prints or handles a signal."""
