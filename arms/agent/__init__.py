"""The built-in agent: a minimal loop, with everything else as extensions."""
