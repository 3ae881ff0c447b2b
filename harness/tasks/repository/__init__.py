"""Tasks that start from a commit's parent and are judged by the commit's tests. `harness.tasks.mining` writes them."""
