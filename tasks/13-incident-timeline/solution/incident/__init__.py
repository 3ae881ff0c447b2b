"""Turns the logs and other evidence of an incident into the tables for its review."""
