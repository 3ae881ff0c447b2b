"""Runs pairs on the workers of a dask.distributed cluster.

Each worker starts a process (`worker`) that runs attempts just as a local run does. The run talks to it in `messages`,
which dask carries through the scheduler (`relay`). To the schedule it is one more site (`remote`), and `roster` keeps
those in step with the cluster. The plan, the budget and the run folder stay on the machine where the run was started.
"""
