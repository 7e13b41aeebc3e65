"""Bytes to values and back: payloads, tables, instrument files and the model file."""
