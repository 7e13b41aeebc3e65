"""Whether a grid has one row a spectrum, or one column."""

import numpy as np

from nirstream.errors import InputError
from nirstream.formats.tables.grid import Head, cell_at, row_above
from nirstream.formats.tables.header import find_channels
from nirstream.formats.tables.labels import names_axis
from nirstream.formats.tables.layout.axis_column import (
    ByColumn,
    find_axis_column,
    first_positions,
    marks_below,
)
from nirstream.formats.tables.layout.header_row import ByRow, find_header, join_header_rows
from nirstream.formats.tables.numbers import read_number
from nirstream.formats.tables.positions import LOWEST, counts_in_ones, is_regular


def find_layout(head: Head, *, spectra: bool) -> ByRow | ByColumn:
    """Without `spectra` there is no axis to look for, and the table has one row a sample."""
    if not any(head):
        raise InputError("the file is empty")
    header = find_header(head)
    down = find_axis_column(head) if spectra else None
    if down and not (
        header is not None and _heads(head, header, down) and _runs_across(head, header, down)
    ):
        return down
    if header is None:
        raise InputError(
            "there is no header. The first row must name the columns, "
            "with each channel's wavelength or wavenumber, in order"
        )
    return join_header_rows(head, header) if spectra else ByRow(head[header], header + 1)


def _heads(head: Head, header: int, down: ByColumn) -> bool:
    """Whether a row labels the block, and is not one of the details above or of its numbers."""
    if len(head[down.first_point]) == 2:
        return False
    if down.header is None:
        return header == row_above(head, down.first_point)
    if names_axis(cell_at(head[down.header], down.axis_column)):
        return header == down.header
    return down.header <= header < down.first_point


def _runs_across(head: Head, header: int, down: ByColumn) -> bool:
    """Where numbers run along the header too, whether those are the axis."""
    if not (channels := find_channels(head[header], marks_below(head, down.first_point))[0]):
        return False
    across, along = np.array(list(channels.values())), first_positions(head, down.axis_column)
    spectral = across.min() >= LOWEST
    if spectral and (along.max() < LOWEST or not is_regular(along)):
        return True
    corner = cell_at(head[header], down.axis_column)
    if not corner or read_number(corner) or down.axis_column in channels:
        # With no name in the corner, the edge that counts in ones numbers the samples.
        if counts_in_ones(along) != counts_in_ones(across):
            return counts_in_ones(along)
    elif not names_axis(corner):
        return True
    elif not spectral:
        return False
    raise InputError(
        f"the axis could run along row {header + 1} or down the first column. If that column "
        "holds ids, name it id; if not, name it wavelength and start each sample's name with a "
        "letter"
    )
