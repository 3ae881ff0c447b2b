"""What a long task must not lose to compaction or a change of branch. See docs/long-tasks.md."""
