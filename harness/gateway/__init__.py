"""The meter between every arm and its model."""
