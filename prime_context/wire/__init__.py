"""The model APIs and the transcript format, as typed records. Knows nothing of the engine."""
