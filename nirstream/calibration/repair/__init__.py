"""Repairing a model from the pairs of a line."""
