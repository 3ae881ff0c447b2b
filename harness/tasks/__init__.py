"""What a task is, and each kind of task. A task's own code only ever runs in a container."""
