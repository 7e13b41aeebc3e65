"""The readers behind `nirstream.formats.table.read_table`."""
