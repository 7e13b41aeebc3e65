"""The ways to fit one analyte: `auto`, and those that choose one winner."""
