"""Turns the commits of a git repository into sound tasks. Start at `miner.py`."""
