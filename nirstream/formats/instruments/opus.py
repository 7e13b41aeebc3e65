"""Bruker OPUS files."""

import io
import struct
import warnings
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from nirstream.errors import InputError
from nirstream.formats.instruments.scans import StoredScan, to_tables
from nirstream.formats.tables.labels import Stated
from nirstream.formats.tables.limits import check_limit
from nirstream.formats.tables.record import Table, some
from nirstream.model.arrays import Floats

# In the order of preference. A single beam is never read.
_BLOCKS: dict[str, Stated] = {"a": "absorbance", "logr": "absorbance", "r": "ratio", "t": "ratio"}
_AXIS_UNITS = {"WN": "cm-1", "MI": "um", "NM": "nm"}
_MOST_BLOCKS = 1000
# Where a spectrum's scale factor lies in the details that follow it in a series.
_FACTOR_OFFSET = 104


def is_opus(content: bytes) -> bool:
    return content.startswith(b"\n\n\xfe\xfe")


def read_opus(path: Path, content: bytes) -> list[Table]:
    """The latest absorbance block, else reflectance or transmittance. It may be a series."""
    try:
        # The library prints, and its docstrings make Python warn where pip has not compiled them.
        with redirect_stdout(io.StringIO()), warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*invalid escape sequence")
            scans = _scans(content)
    except InputError:
        raise
    except Exception as error:  # the library raises whatever a damaged file happens to cause
        raise InputError(f"a damaged or unsupported OPUS file ({error!r:.200})") from None
    return to_tables(path, scans)


def _scans(content: bytes) -> list[StoredScan]:
    from brukeropus.file.block import pair_data_and_status_blocks

    blocks = _blocks(content)
    pairs = pair_data_and_status_blocks(blocks)  # the latest first
    wanted = (pair for key in _BLOCKS for pair in pairs if pair[0].get_data_key() == key)
    if (pair := next(wanted, None)) is None:
        held = some(block.get_label() for block, _ in pairs) or "no spectrum"
        raise InputError(f"no absorbance, reflectance or transmittance: the file holds {held}")
    block, status = pair[0], pair[1].data
    spectra = _values(block, status)
    if spectra.shape[1] != status["npt"]:
        raise InputError(f"{spectra.shape[1]} points, but it declares {status['npt']}")
    axis = np.linspace(status["fxv"], status["lxv"], status["npt"])
    unit, stated = _AXIS_UNITS.get(status.get("dxu"), ""), _BLOCKS[block.get_data_key()]
    names = [b.data["snm"] for b in blocks if b.is_sm_param() and "snm" in (b.data or ())]
    return [
        StoredScan(axis, values, unit, stated, str(names[-1]) if names else "")
        for values in spectra
    ]


def _blocks(content: bytes) -> list[Any]:
    """Parsed, but for series and reports: there the library trusts any size that it is given."""
    from brukeropus.file.block import FileBlock
    from brukeropus.file.parse import parse_directory, parse_header

    _, start, room, _ = parse_header(content)
    entries = parse_directory(content[start : start + 12 * room])
    check_limit(len(entries), _MOST_BLOCKS, "blocks")
    sizes = [size for _, size, _ in entries]
    if any(start + size > len(content) for _, size, start in entries) or sum(sizes) > 2 * len(
        content
    ):
        raise InputError("a damaged OPUS file, or one that is cut short")
    blocks = [FileBlock(content, kind, size, start) for kind, size, start in entries]
    for block in blocks:
        if block.is_param() or (block.is_data() and not block.is_report()):
            block.parse()
    return [block for block in blocks if not block.parse_error]


def _values(block: Any, status: dict[str, Any]) -> Floats:
    """The spectra (count, points), multiplied by their scale factor."""
    points, factor = status["npt"], status["csf"]
    if block.is_data_series():
        series = _series(block.bytes, points)
        stored = series["values"]
        if not np.isin(series["factor"], (0, 1)).all():  # each spectrum has its own
            factor = series["factor"][:, None]
    else:
        stored = (block.data[-points:] if block.is_compact_data() else block.data[:points])[None]
    if status.get("dpf") == 2:  # the values are integers
        stored = stored.view(np.int32)
    spectra: Floats = factor * stored.astype(np.float64)
    return spectra


def _series(data: bytes, points: int) -> np.ndarray:
    """Each spectrum is followed by its details. Not every scan that was taken need be stored."""
    taken, start, values_size, details_size = struct.unpack_from("<4x4i", data)
    layout = np.dtype(
        {
            "names": ["values", "factor"],
            "formats": [("<f4", (min(points, values_size // 4),)), "<f8"],
            "offsets": [0, values_size + _FACTOR_OFFSET],
            "itemsize": values_size + details_size,
        }
    )
    return np.frombuffer(data, layout, min(taken, (len(data) - start) // layout.itemsize), start)
