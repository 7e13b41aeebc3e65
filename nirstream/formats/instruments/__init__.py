"""Instruments' own file formats, one module each. Every reader returns a list of tables."""
