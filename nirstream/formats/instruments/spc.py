"""Galactic SPC files, in the new format and the old.

After the file's header, each spectrum has a header of 32 bytes and then its values. These are
floats, or integers that an exponent scales.
"""

import struct
from pathlib import Path

import numpy as np

from nirstream.errors import InputError
from nirstream.formats.instruments.scans import StoredScan, binary, to_tables
from nirstream.formats.tables.labels import Stated
from nirstream.formats.tables.limits import check_limit
from nirstream.formats.tables.record import Table
from nirstream.model.arrays import Floats
from nirstream.model.axis import MAX_CHANNELS

_NEW, _BIG_ENDIAN, _OLD = b"K", b"L", b"M"
_SHORT_VALUES, _SEVERAL, _OWN_AXES, _LISTED_AXIS = 0x01, 0x04, 0x40, 0x80
_FLOATS = -128  # in place of an exponent
_SPECTRUM_HEADER = 32

# The axis of type 0 has no unit, and 13 is a Raman shift. Others are times, masses and the like.
_AXIS_UNITS = {0: "", 1: "cm-1", 2: "um", 3: "nm", 13: "cm-1", 16: "", 17: "", 255: ""}
_QUANTITIES: dict[int, Stated] = {2: "absorbance", 10: "absorbance", 128: "ratio", 129: "ratio"}
_INTERFEROGRAM = 1


def is_spc(content: bytes) -> bool:
    return (
        content[1:2] in (_NEW, _BIG_ENDIAN, _OLD)
        and b"\0\0" in content[:32]
        and content[:2] != b"PK"
    )


def read_spc(path: Path, content: bytes) -> list[Table]:
    if content[1:2] == _BIG_ENDIAN:
        raise InputError("a big-endian SPC file. Export the spectra as JCAMP-DX or CSV")
    with binary("SPC"):
        scans = _read_new(content) if content[1:2] == _NEW else _read_old(content)
    return to_tables(path, scans)


def _read_new(content: bytes) -> list[StoredScan]:
    flags, exponent, points, first, last, count, *types = struct.unpack_from("<B2xbIddIBB", content)
    unit, stated = _meaning(*types)
    offset, directory = 512, 0
    if flags & _OWN_AXES:
        directory = points  # where the spectra's places are listed, if anywhere
    elif flags & _LISTED_AXIS:
        axis, offset = _floats(content, offset, points), offset + 4 * points
    else:
        axis = _even_axis(first, last, points)
    scans = []
    for number in range(count if flags & _SEVERAL else 1):
        if directory:
            (offset,) = struct.unpack_from("<I", content, directory + 12 * number)
        own_exponent, own_points = struct.unpack_from("<xb14xI", content, offset)
        offset += _SPECTRUM_HEADER
        if flags & _OWN_AXES:
            axis, offset = _floats(content, offset, own_points), offset + 4 * own_points
        # A lone spectrum's own exponent is unset.
        scale = own_exponent if flags & _SEVERAL and exponent != _FLOATS else exponent
        size = 2 if flags & _SHORT_VALUES and scale != _FLOATS else 4
        if scale == _FLOATS:
            values = _floats(content, offset, len(axis))
        else:
            values = np.frombuffer(content, f"<i{size}", len(axis), offset) * 2.0 ** (
                scale - 8 * size
            )
        offset += size * len(axis)
        scans.append(StoredScan(axis, values, unit, stated))
        check_limit(len(scans) * len(axis), len(content), "points for its size")
    return scans


def _read_old(content: bytes) -> list[StoredScan]:
    flags, exponent, points, first, last, *types = struct.unpack_from("<BxhfffBB", content)
    if flags & (_SHORT_VALUES | _OWN_AXES | _LISTED_AXIS):
        raise InputError("an unusual SPC file of the old format. Export it as JCAMP-DX or CSV")
    unit, stated = _meaning(*types)
    axis = _even_axis(first, last, int(points))
    size, scans = _SPECTRUM_HEADER + 4 * len(axis), []
    for offset in range(224, len(content), size) if flags & _SEVERAL else [224]:
        (scale,) = struct.unpack_from("<xb", content, offset) if flags & _SEVERAL else (exponent,)
        # Each integer has its high word first.
        words = np.frombuffer(content, "<i2, <u2", len(axis), offset + _SPECTRUM_HEADER)
        values = (words["f0"] * 65536.0 + words["f1"]) * 2.0 ** (scale - 32)
        scans.append(StoredScan(axis, values, unit, stated))
    return scans


def _meaning(x_type: int, y_type: int) -> tuple[str, Stated | None]:
    if x_type not in _AXIS_UNITS or y_type == _INTERFEROGRAM:
        raise InputError(
            "an SPC file of something other than a spectrum by wavelength or wavenumber, such as "
            "an interferogram, a chromatogram or a mass spectrum"
        )
    return _AXIS_UNITS[x_type], _QUANTITIES.get(y_type)


def _even_axis(first: float, last: float, points: int) -> Floats:
    check_limit(points, MAX_CHANNELS, "channels")
    return np.linspace(first, last, points)


def _floats(content: bytes, offset: int, count: int) -> Floats:
    return np.frombuffer(content, "<f4", count, offset).astype(np.float64)
