"""Tasks in Harbor's format, such as those of Terminal-Bench. They run on Docker and are judged in place."""
