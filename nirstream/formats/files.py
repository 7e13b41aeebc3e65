"""Which files to read, and which reader each needs: told by content, not by extension."""

import gzip
import math
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from charset_normalizer import from_bytes

from nirstream.errors import InputError
from nirstream.formats.instruments import foss, jcamp, omnic, opus, proximate, spc
from nirstream.formats.instruments.unsupported import refuse_by_name
from nirstream.formats.tables.by_column import read_by_column
from nirstream.formats.tables.by_row import read_by_row
from nirstream.formats.tables.delimited import TextGrid
from nirstream.formats.tables.grid import Grid
from nirstream.formats.tables.layout.axis_column import ByColumn
from nirstream.formats.tables.layout.direction import find_layout
from nirstream.formats.tables.limits import MAX_BYTES, MAX_INSTRUMENT_BYTES, check_limit
from nirstream.formats.tables.record import Table, some

_INSTRUMENT_FILE = re.compile(r".+\.(\d+|sp[ac]|j?dx|jcm|jcamp|dpt|nir|cal)(\.gz)?", re.IGNORECASE)
_TABLE_FILE = re.compile(r".+\.((csv|tsv|txt|asc|prn|t[art]t)(\.gz)?|xls[xm]?)", re.IGNORECASE)
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_BINARY_READERS = [
    (opus.is_opus, opus.read_opus),
    (omnic.is_omnic, omnic.read_omnic),
    (foss.is_foss, foss.read_foss),
    (spc.is_spc, spc.read_spc),
]

# A page of digits has too few letters to tell more code pages apart. The numbers are the same in
# all of them.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252", "latin_1"]
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")


def list_files(paths: Sequence[Path], ignore: Path | None) -> tuple[list[Path], list[str]]:
    """The files, and notes on those passed over. A folder stands for its instrument files or,
    where it has none, its tables."""
    files, notes = [], []
    for path in paths:
        if not path.is_dir():
            files.append(path)
            continue
        inside = [f for f in path.iterdir() if f.is_file() and not (ignore and f.samefile(ignore))]
        instruments, tables = by_kind(f.name for f in sorted(inside, key=natural_order))
        if not (instruments or tables):
            raise InputError(
                f"{path}: the folder has no instrument file or table with a usual extension. "
                f"Name the files themselves, as in {path}/*"
            )
        if instruments and tables:
            notes.append(f"{path}: read its instrument files, not {some(tables)}")
        files += [path / name for name in instruments or tables]
    return files, notes


def by_kind(names: Iterable[str]) -> tuple[list[str], list[str]]:
    """Of the names in a folder, those of instrument files and those of tables."""
    shown = [name for name in names if not name.startswith((".", "~$"))]
    return list(filter(_INSTRUMENT_FILE.fullmatch, shown)), list(
        filter(_TABLE_FILE.fullmatch, shown)
    )


def read_file(path: Path, *, spectra: bool, sheet: str | None) -> list[Table]:
    """One table, or several where the file's spectra may differ in axis or quantity."""
    # A damaged file may hold any number. What overflows is refused as an axis, or becomes NaN.
    with _naming(path), np.errstate(all="ignore"):
        opened = _open(path, spectra=spectra, sheet=sheet)
        if isinstance(opened, list):
            return opened
        layout = find_layout(opened.head, spectra=spectra)
        if isinstance(layout, ByColumn):
            return read_by_column(opened, layout, path)
        table = read_by_row(opened, layout, spectra=spectra)
        if spectra and proximate.is_proximate(table):
            return proximate.on_wavelengths(table)
        return [table]


@contextmanager
def open_grid(path: Path, sheet: str | None = None) -> Iterator[Grid]:
    """The cells of a text file or a worksheet. An error in reading them names the file."""
    with _naming(path):
        if isinstance(opened := _open(path, spectra=False, sheet=sheet), list):
            raise InputError("expected a table, not an instrument's file of spectra")
        yield opened


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _open(path: Path, *, spectra: bool, sheet: str | None) -> Grid | list[Table]:
    """A grid of cells, or an instrument file's spectra."""
    content = _content(path)
    for recognises, read in _BINARY_READERS:
        if recognises(content):
            check_limit(len(content), MAX_INSTRUMENT_BYTES, "bytes in an instrument file")
            return read(path, content)
    refuse_by_name(path, content)
    if content.startswith(_WORKBOOK):
        from nirstream.formats.tables.workbook import open_sheet

        return open_sheet(content, str(path), spectra=spectra, sheet=sheet)
    text = str(from_bytes(content, cp_isolation=_ENCODINGS, threshold=math.inf).best())
    text = text.rstrip("\0\x1a")  # old programs pad a file, or mark its end
    if len(_CONTROL.findall(text, 0, 2000)) > 2:
        raise InputError(
            "a binary file of an unknown format. Export the spectra as CSV, JCAMP-DX or SPC"
        )
    if jcamp.is_jcamp(text):
        check_limit(len(text), MAX_INSTRUMENT_BYTES, "bytes in an instrument file")
        return jcamp.read_jcamp(path, text)
    return TextGrid(text, str(path))


def _content(path: Path) -> bytes:
    check_limit(path.stat().st_size, MAX_BYTES, "bytes")
    with path.open("rb") as file:
        packed = file.peek(2).startswith(b"\x1f\x8b")
        if not packed:
            content = file.read() if path.is_file() else file.read(MAX_BYTES + 1)
            check_limit(len(content), MAX_BYTES, "bytes")
            return content
        try:
            with gzip.open(file) as stream:
                if len(content := stream.read(2**26)) < 2**26:
                    return content
                # Seeking unpacks without keeping, so too large a file is refused in little memory.
                size = stream.seek(MAX_BYTES + 1)
                check_limit(size, MAX_BYTES, "bytes, unpacked")
                stream.seek(0)
                return stream.read(size)
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise InputError(f"a damaged gzip file: {error}") from None


def natural_order(path: Path) -> str:
    """s2 before s10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name.casefold())
