"""What the model is shown in place of each tool result."""
