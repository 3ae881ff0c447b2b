"""`pcbench agent`: the built-in agent on a folder of the user's own, outside any benchmark."""
