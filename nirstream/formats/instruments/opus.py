"""Bruker OPUS files."""

import io
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from nirstream.errors import InputError
from nirstream.formats.instruments.scans import Scan, to_tables
from nirstream.formats.tables.labels import Stated
from nirstream.formats.tables.record import Table, some
from nirstream.model.arrays import Floats

# In the order of preference. A single beam is never read.
_BLOCKS: dict[str, Stated] = {"a": "absorbance", "logr": "absorbance", "r": "ratio", "t": "ratio"}
_AXIS_UNITS = {"WN": "cm-1", "MI": "um", "NM": "nm"}


def is_opus(content: bytes) -> bool:
    return content.startswith(b"\n\n\xfe\xfe")


def read_opus(path: Path, content: bytes) -> list[Table]:
    """The latest absorbance block, else reflectance or transmittance. It may be a series."""
    try:
        with redirect_stdout(io.StringIO()):
            scans = _scans(content)
    except InputError:
        raise
    except Exception as error:  # the library raises whatever a damaged file happens to cause
        raise InputError(f"a damaged or unsupported OPUS file ({error!r:.200})") from None
    return to_tables(path, scans)


def _scans(content: bytes) -> list[Scan]:
    from brukeropus.file.block import pair_data_and_status_blocks
    from brukeropus.file.directory import FileDirectory

    directory = FileDirectory(content)
    blocks = directory.blocks
    if any(b.start + b.size > len(content) for b in (*blocks, *directory.parse_error_blocks)):
        raise InputError("an OPUS file that is cut short")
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
    names = [b.data["snm"] for b in blocks if b.is_sm_param() and "snm" in b.data]
    return [Scan(axis, values, unit, stated, str(names[-1]) if names else "") for values in spectra]


def _values(block: Any, status: dict[str, Any]) -> Floats:
    """The spectra (count, points), multiplied by their scale factor."""
    points, factor = status["npt"], status["csf"]
    if block.is_data_series():
        stored = block.data["y"][:, :points]
        if not np.isin(own := block.data["csf"], (0, 1)).all():  # each spectrum has its own
            factor = own[:, None]
    else:
        stored = (block.data[-points:] if block.is_compact_data() else block.data[:points])[None]
    if status.get("dpf") == 2:  # integers, which the library takes for floats
        stored = stored.view(np.int32)
    spectra: Floats = factor * stored.astype(np.float64)
    return spectra
