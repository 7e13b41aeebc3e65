"""The YAML configuration: what it may hold, and reading it."""
