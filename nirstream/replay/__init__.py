"""The past, or a table, through the same pipeline as the daemon's."""
