"""Foss (WinISI, ISIscan) `.nir` files, and `.cal` files, which add reference values.

A header of 896 bytes describes the file, the axis and up to 32 analytes. Each sample then has 256
bytes of names, its log(1/R) as floats padded to a multiple of 32, and 32 floats of reference
values. An index of 16 bytes a sample ends the file.
"""

import struct
from pathlib import Path

import numpy as np

from nirstream.errors import InputError
from nirstream.formats.instruments.scans import StoredScan, binary, text_field, to_tables
from nirstream.formats.tables.record import Table
from nirstream.model.arrays import Floats

_HEADER_BYTES = 896
_MOST_ANALYTES = 32
_MOST_SEGMENTS = 7
_EVEN_SPACING = 1


def is_foss(content: bytes) -> bool:
    """The format has no signature, but its header gives the number of channels twice."""
    if len(content) < _HEADER_BYTES:
        return False
    kind, points, analytes = struct.unpack_from("<H4xHH", content)
    segments, *widths = struct.unpack_from("<21H", content, 160)
    return kind in (1, 2) and analytes <= _MOST_ANALYTES and 0 < sum(widths[:segments]) == points


def read_foss(path: Path, content: bytes) -> list[Table]:
    """Every sample that is not marked as deleted, under its sample number."""
    kept, deleted, points, analytes = struct.unpack_from("<2x4H", content)
    names = [text_field(name) for name in struct.unpack_from("<" + "16s" * analytes, content, 384)]
    layout = np.dtype(
        [
            ("number", "S13"),
            ("sequence", "<u2"),
            ("deleted", "u1"),
            ("details", "V240"),
            ("values", "<f4", -(-points // 32) * 32),
            ("references", "<f4", _MOST_ANALYTES),
        ]
    )
    with binary("Foss"):
        axis = _axis(content)
        samples = np.frombuffer(content, layout, kept + deleted, _HEADER_BYTES)
    scans = []
    for sample in samples[samples["deleted"] == 0]:
        # Zero stands for no value. The shortest text of a float32 is the number that was typed.
        values = [float(str(value)) or np.nan for value in sample["references"][:analytes]]
        references = {name: value for name, value in zip(names, values, strict=True) if name}
        name = text_field(sample["number"])
        scans.append(
            StoredScan(axis, sample["values"][:points], "nm", "absorbance", name, references)
        )
    return to_tables(path, scans, named=True)


def _axis(content: bytes) -> Floats:
    """One segment for each detector, with its own start and step."""
    segments, *widths, spacing = struct.unpack_from("<22H", content, 160)
    if spacing != _EVEN_SPACING or segments > _MOST_SEGMENTS:
        raise InputError(
            "a Foss file with filters or uneven channels. Export it as JCAMP-DX or CSV"
        )
    starts, steps = np.frombuffer(content, "<f4", 2 * _MOST_SEGMENTS, 204).reshape(2, -1).tolist()
    return np.concatenate([starts[n] + steps[n] * np.arange(widths[n]) for n in range(segments)])
