"""The engine as an HTTP proxy in front of a model API. docs/proxy.md describes it."""
