"""What a team varies in any agent: files, variables, MCP servers, arguments and the version."""
