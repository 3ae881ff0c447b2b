"""The meter between every arm and its model, and the models that need no provider."""
