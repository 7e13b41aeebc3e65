"""Which files to read, and which reader each needs: told by content, not by extension."""

import gzip
import re
import zlib
from collections.abc import Sequence
from pathlib import Path

from nirstream.errors import InputError
from nirstream.formats.tables import instruments
from nirstream.formats.tables.delimited import read_delimited
from nirstream.formats.tables.limits import MAX_BYTES, MAX_INSTRUMENT_BYTES, check_limit
from nirstream.formats.tables.record import Table

_INSTRUMENT_FILE = re.compile(r".+\.(\d+|spc|j?dx|jcm|jcamp|dpt)", re.IGNORECASE)
_TABLE_FILE = re.compile(r".+\.((csv|tsv|txt)(\.gz)?|xls[xm]?)", re.IGNORECASE)
_JCAMP = re.compile(rb"(\xef\xbb\xbf)?\s*##\s*TITLE\s*=", re.IGNORECASE)
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def list_files(paths: Sequence[Path], ignore: Path | None) -> list[Path]:
    """A folder stands for its instrument files or, where it has none, its tables."""
    files = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
            continue
        inside = [f for f in path.iterdir() if f.is_file() and not f.name.startswith((".", "~$"))]
        inside = [f for f in inside if not (ignore and f.samefile(ignore))]
        chosen = [f for f in inside if _INSTRUMENT_FILE.fullmatch(f.name)] or [
            f for f in inside if _TABLE_FILE.fullmatch(f.name)
        ]
        if not chosen:
            raise InputError(f"{path}: the folder has no OPUS, SPC, JCAMP-DX, CSV or xlsx file")
        files += sorted(chosen, key=_natural_order)
    return files


def read_file(path: Path, *, spectra: bool, sheet: str | None) -> Table:
    try:
        content = _content(path)
        if content.startswith(_WORKBOOK):
            from nirstream.formats.tables.workbook import read_workbook

            return read_workbook(content, str(path), spectra=spectra, sheet=sheet)
        return _read_instrument(path, content) or read_delimited(
            content, str(path), spectra=spectra
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _read_instrument(path: Path, content: bytes) -> Table | None:
    opus, jcamp = content.startswith(b"\n\n\xfe\xfe"), _JCAMP.match(content)
    spc = content[1:2] in (b"K", b"L", b"M") and b"\0\0" in content[:32]
    if opus or spc or jcamp:
        check_limit(len(content), MAX_INSTRUMENT_BYTES, "bytes in an instrument file")
    if opus:
        return instruments.read_opus(path)
    if spc:
        return instruments.read_spc(path, content)
    if jcamp:
        return instruments.read_jcamp(path, content)
    if path.suffix.lower() in (".nir", ".cal") and b"\0" in content[:256]:
        raise InputError("Foss files are not supported. Export the spectra as JCAMP-DX or CSV")
    return None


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


def _natural_order(path: Path) -> str:
    """s2 before s10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name.casefold())
