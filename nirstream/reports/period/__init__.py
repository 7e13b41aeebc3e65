"""The report on a period of one line: `gathering` reads it, and `document` writes it."""
