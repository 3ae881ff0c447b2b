"""Plans the day's shipments."""
