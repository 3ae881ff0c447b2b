"""What is kept on disk: every tool result, a journal for each conversation, and the list of conversations."""
