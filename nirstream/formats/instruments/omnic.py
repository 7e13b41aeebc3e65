"""Thermo OMNIC `.spa` files.

A directory gives each part's kind, place and size. One part describes the axis and the quantity,
and another holds the values as floats.
"""

import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from nirstream.errors import InputError
from nirstream.formats.instruments.scans import StoredScan, binary, text_field, to_tables
from nirstream.formats.tables.labels import Stated
from nirstream.formats.tables.record import Table

_DESCRIPTION, _VALUES = 2, 3
_AXIS_UNITS = {1: "cm-1", 3: "nm", 4: "um"}
_QUANTITIES: dict[int, Stated] = {
    11: "reflectance_percent",
    12: "absorbance",  # log(1/R)
    16: "reflectance_percent",  # transmittance
    17: "absorbance",
    21: "ratio",
}


def is_omnic(content: bytes) -> bool:
    return content.startswith(b"Spectral Data File")


def read_omnic(path: Path, content: bytes) -> list[Table]:
    with binary("OMNIC"):
        parts = list(_directory(content))
        descriptions = [offset for kind, offset, _ in parts if kind == _DESCRIPTION]
        if len(descriptions) > 1:
            raise InputError("an OMNIC group of spectra. Save each as a .spa file, or as CSV")
        (description,) = descriptions
        ((offset, size),) = [(offset, size) for kind, offset, size in parts if kind == _VALUES]
        points, x_type, y_type, first, last = struct.unpack_from(
            "<4xIB3xB3xff", content, description
        )
        values = np.frombuffer(content, "<f4", size // 4, offset)
        if len(values) != points:
            raise InputError(f"{len(values)} points, but it declares {points}")
        axis = np.linspace(first, last, points)
    if x_type not in _AXIS_UNITS or y_type not in _QUANTITIES:
        raise InputError(
            "an OMNIC file with no absorbance, reflectance or transmittance. It may hold a single "
            "beam, an interferogram or Kubelka-Munk units"
        )
    name = text_field(content[30:286])
    return to_tables(
        path, [StoredScan(axis, values, _AXIS_UNITS[x_type], _QUANTITIES[y_type], name)]
    )


def _directory(content: bytes) -> Iterator[tuple[int, int, int]]:
    for place in range(304, len(content), 16):
        kind, offset, size = struct.unpack_from("<BxII", content, place)
        if kind in (0, 1):
            return
        yield kind, offset, size
