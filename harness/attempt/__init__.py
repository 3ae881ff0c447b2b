"""One attempt. It knows tasks, arms and models only by their protocols."""
