"""Spectra that run down columns: a sideways table, or an instrument's text export.

`sorted_rows` finds the points, `columns` cuts them into axes and values, `measured` picks the
columns that are spectra, and `details` reads the lines above. `spectra` puts these together.
"""

from nirstream.formats.tables.by_column.spectra import read_by_column

__all__ = ["read_by_column"]
