"""Other people's agents, run unmodified in the attempt's container, and proxies in front of the gateway."""
