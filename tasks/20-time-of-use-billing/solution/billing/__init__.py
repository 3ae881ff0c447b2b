"""Time-of-use electricity bills."""
