"""The recovery tool, with which the model reads the archive and keeps notes on its task."""
