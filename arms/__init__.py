"""What is compared: arm definitions and the agents that they start."""
