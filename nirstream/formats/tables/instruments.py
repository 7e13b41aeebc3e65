"""Bruker OPUS, SPC and JCAMP-DX files. Each library is imported only for its own format."""

import io
import logging
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from nirstream.errors import InputError
from nirstream.formats.tables.limits import MAX_VALUES, check_limit
from nirstream.formats.tables.record import Table, some
from nirstream.model.axis import MAX_CHANNELS, check_axis
from nirstream.model.quantity import Quantity

_OPUS_BLOCKS = {"a": "absorbance", "logr": "absorbance", "r": "reflectance", "t": "reflectance"}
_SPC_KINDS = {
    "YABSRB": "absorbance",
    "YLOGDR": "absorbance",
    "YTRANS": "reflectance",
    "YREFLEC": "reflectance",
}


def read_opus(path: Path) -> Table:
    """The latest absorbance block, else reflectance or transmittance. Never a single beam."""
    import brukeropus

    with _library("OPUS"):
        file = brukeropus.read_opus(str(path))
        key = next((key for key in _OPUS_BLOCKS if key in file.all_data_keys), None)
        if key is None:
            held = some(getattr(file, key).label for key in file.all_data_keys) or "no spectrum"
            raise InputError(f"no absorbance, reflectance or transmittance: the file holds {held}")
        block = getattr(file, key)
        axis, values, unit = block.x, block.y, {"WN": "cm-1", "MI": "um"}.get(block.dxu, "")
        return _table(path, axis, values, unit, _OPUS_BLOCKS[key], str(file.snm or ""))


def read_spc(path: Path, content: bytes) -> Table:
    if content[1] != 0x4B:
        raise InputError("an SPC file of the old format. Export it as new SPC, JCAMP-DX or CSV")
    from spc_io.low_level.spc_raw import SpcRaw

    # The library warns of spare bytes at the end of a file, which many instruments leave.
    logging.getLogger("spc_io").setLevel(logging.ERROR)
    with _library("SPC"):
        check_limit(struct.unpack_from("<I", content, 4)[0], len(content), "points for its size")
        file = SpcRaw.from_bytes_io(io.BytesIO(content))
        header = file.main_header
        if header.ftflgs.TXYXYS:
            axis = file.subs[0].xarray
            if not all(np.array_equal(sub.xarray, axis) for sub in file.subs):
                raise InputError("its spectra lie on different axes")
        elif header.ftflgs.TXVALS:
            axis = file.xarray
        else:
            axis = np.linspace(header.ffirst, header.flast, header.fnpts)
        if not header.ftflgs.TMULTI:
            file.subs[0].header.subexp = header.fexp  # a lone spectrum's own exponent is unset
        unit = {"XWAVEN": "cm-1", "XNMETR": "nm", "XUMETR": "um"}.get(str(header.fxtype), "")
        values = [sub.yarray for sub in file.subs]
        return _table(path, axis, values, unit, _SPC_KINDS.get(str(header.fytype), ""))


def read_jcamp(path: Path, content: bytes) -> Table:
    import jcamp

    for points in re.findall(rb"(?i)##\s*NPOINTS\s*=\s*(\d{1,18})", content):
        check_limit(int(points), MAX_CHANNELS, "channels")
    # The library prints its failed checks, and returns the values all the same.
    with _library("JCAMP-DX"), redirect_stdout(io.StringIO()) as complaints:
        file = jcamp.read(content.removeprefix(b"\xef\xbb\xbf").lstrip().splitlines())
        blocks = [block for block in file.get("children", [file]) if len(block["y"])]
        if "Y-Check failed" in complaints.getvalue():
            raise InputError("the values fail the file's own checks: it is damaged")
        if not blocks:
            raise InputError("the file holds no spectrum")
        first = blocks[0]
        for block in blocks:
            if len(block["y"]) != block.get("npoints", len(block["y"])):
                raise InputError(f"{len(block['y'])} points, but it declares {block['npoints']}")
            same_kind = block.get("yunits") == first.get("yunits")
            if not (same_kind and np.array_equal(block["x"], first["x"])):
                raise InputError("its spectra differ in axis or quantity")
        x_unit, y_unit = (str(first.get(key, "")).lower() for key in ("xunits", "yunits"))
        unit = "cm-1" if "cm" in x_unit else "nm" if x_unit.startswith("n") else ""
        kind = "reflectance" if re.match(r"% ?[rt]|transm|reflect", y_unit) else y_unit
        values = [block["y"] for block in blocks]
        return _table(path, first["x"], values, unit, kind, str(first.get("title", "")))


@contextmanager
def _library(name: str) -> Iterator[None]:
    """These libraries raise whatever a damaged file happens to cause."""
    try:
        with np.errstate(all="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"a damaged or unsupported {name} file ({error!r:.200})") from None


def _table(
    path: Path, positions: ArrayLike, values: ArrayLike, unit: str, kind: str, name: str = ""
) -> Table:
    axis = np.array(positions, dtype=np.float64)
    check_axis(axis)
    spectra = np.array(values, dtype=np.float64, ndmin=2)
    check_limit(spectra.size, MAX_VALUES, "values")
    if spectra.shape[1] != len(axis):
        raise InputError(f"{spectra.shape[1]} points, but it declares {len(axis)}")
    quantity: Quantity | None = "absorbance" if kind == "absorbance" else None
    if kind == "reflectance":
        # No format says whether it is a fraction or in percent.
        quantity = "reflectance_percent" if np.median(spectra) > 1.5 else "reflectance"
    count = len(spectra)
    return Table(
        source=str(path),
        ids=[path.stem] if count == 1 else [f"{path.stem}_{n + 1}" for n in range(count)],
        axis=axis,
        spectra=spectra,
        rows=np.arange(1, count + 1),
        columns={"file": [path.name] * count, "sample_name": [name] * count},
        quantity=quantity,
        axis_unit=unit,
    )
