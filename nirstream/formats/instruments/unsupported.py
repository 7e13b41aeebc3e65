"""Formats that are not read, named so that the user knows what to export."""

import re
from pathlib import Path

from nirstream.errors import InputError

_BY_START = {
    rb"NIRCAL Project": "a Buchi NIRCal project",
    rb"Spectral Exte File": "a Thermo OMNIC series",
    rb"PEPE\dD": "a PerkinElmer .sp file",
    rb"(ASD|as[2-9])\0": "an ASD FieldSpec file",
    rb"AVS8\d[\0-\x08]": "an Avantes AvaSoft file",
    rb"L~S ": "a Jasco .jws file",
    rb"MATLAB \d\.\d MAT": "a MATLAB file",
    rb"\x89HDF|CDF[\x01\x02]": "an HDF5 or netCDF file",
    rb"\x93NUMPY": "a NumPy file",
    rb"PAR1[^\x20-\x7e]": "a Parquet file",
    rb"%PDF": "a PDF document",
    rb"ENVI\r?\n": "an ENVI header",
    rb"(\xef\xbb\xbf)?\s*<(\?xml|!(?i:doctype)|(?i:html|table))": "an XML or HTML document",
    rb'(\xef\xbb\xbf)?\s*(\{\s*"|\[\s*[\[{])': "a JSON document",
}
# These have no signature, or share their container with workbooks.
_BY_EXTENSION = {
    r"jws": "a Jasco .jws file",
    r"procspec": "an Ocean Optics ProcSpec file",
    r"spc": "a Shimadzu or other .spc file that is not Galactic SPC",
    r"asd": "an ASD FieldSpec file",
    r"trm|abs|roh|drk|ref|(raw|rfl|trm|abs|irr)8x?": "an Avantes AvaSoft file",
    r"da|cn|eqa": "a Foss Vision, NSAS or equation file",
    r"nir|cal": "a .nir or .cal file, but not in the layout of Foss WinISI",
    r"unsb|00d": "an Unscrambler project",
}


def refuse_by_name(path: Path, content: bytes) -> None:
    """Raises if the file is in a known format that has no reader."""
    start = content[:256]
    names = [name for form, name in _BY_START.items() if re.match(form, start)]
    if b"\0\0" in start:
        extension = path.suffix[1:].lower()
        names += [name for form, name in _BY_EXTENSION.items() if re.fullmatch(form, extension)]
    if names:
        raise InputError(
            f"{names[0]}, which nirstream does not read. Export the spectra as CSV, JCAMP-DX or SPC"
        )
