"""Receives, stores and forwards webhooks."""
