"""Loads, stages, judges and proves tasks. A task's own code only ever runs in a container."""
