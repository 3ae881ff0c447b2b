"""Runs experiments: the plan, attempts, judging and the run folder."""
