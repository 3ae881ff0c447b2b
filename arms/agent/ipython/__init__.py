"""The `ipython` tool: a kernel that lasts as long as the conversation."""
