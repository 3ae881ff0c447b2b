"""Runs pairs on the workers of a dask.distributed cluster.

Each dask worker starts a `process` that runs attempts just as a local run does. The run talks to it in `messages`,
which dask carries through the scheduler (`relay`). The schedule sees it as a `remote` worker, and the `pool` follows
workers as they come and go. The plan, the budget and the run folder stay on the machine where the run was started.
"""
