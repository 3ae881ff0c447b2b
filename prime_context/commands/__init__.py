"""The `/pc` commands, which every front offers."""
