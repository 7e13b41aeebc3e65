"""The spectra in a JCAMP-DX file."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from nirstream.errors import InputError
from nirstream.formats.instruments.jcamp.records import DATA_LABELS, Block, number, read_blocks
from nirstream.formats.instruments.jcamp.values import read_values
from nirstream.formats.instruments.scans import StoredScan, to_tables
from nirstream.formats.tables.counts import Role, are_counts, reflectance_of, role_of
from nirstream.formats.tables.labels import axis_unit, stated_quantity
from nirstream.formats.tables.limits import MAX_VALUES, check_limit
from nirstream.formats.tables.numbers import read_number
from nirstream.formats.tables.record import Table, some
from nirstream.model.arrays import Floats
from nirstream.model.quantity import to_absorbance

_OTHER_DATA = re.compile(r"nmr|mass|interferogram|chromatogra|mobility|\b(e[mps]r|fid)\b", re.I)
_OTHER_AXIS = re.compile(r"hz|ppm|m/z|(milli)?sec(onds)?|min(utes)?", re.IGNORECASE)
# A line of ##CONCENTRATIONS: (name, value, unit)
_CONCENTRATION = re.compile(r"\(\s*<?([^,<>\n]{1,100}?)>?\s*,\s*([^,()\s]+)\s*(?:,([^()\n]*))?\)")


def read_jcamp(path: Path, text: str) -> list[Table]:
    """Where a file holds several spectra with different titles, those are their ids."""
    scans, skipped, size = [], [], 0
    for index, block in enumerate(read_blocks(text), 1):
        if kind := _other_kind(block):
            skipped.append(kind)
            continue
        try:
            scans.append(_scan(block))
        except InputError as error:
            where = f"block {index} ({block.get('TITLE', '')[:40]}): " if index > 1 else ""
            raise InputError(f"{where}{error}") from None
        check_limit(size := size + len(scans[-1].axis), MAX_VALUES, "values")
    kinds = some(dict.fromkeys(skipped))
    if skipped and not scans:
        raise InputError(f"it holds {kinds}, and no spectrum by wavelength or wavenumber")
    scans, notes = _without_references(scans)
    if any(scan.stated is None for scan in scans):
        notes.append("its ##YUNITS are neither absorbance nor reflectance")
    if skipped:
        notes.append(f"skipped {kinds}")
    return to_tables(path, scans, named=len({scan.name for scan in scans}) > 1, notes=notes)


def _other_kind(block: Block) -> str | None:
    """What a block holds, if that is no spectrum."""
    kind, unit = block.get("DATATYPE", ""), block.get("XUNITS", "")
    if _OTHER_DATA.search(kind):
        return f"{kind} data"
    if _OTHER_AXIS.fullmatch(unit):
        return f"data by {unit}"
    if "NTUPLES" in block:
        raise InputError("its spectra are NTUPLES, which are not read. Export one block each")
    if not any(block.get(label) for label in DATA_LABELS):
        return "a peak table" if "PEAKTABLE" in block else "a block with no values"
    return None


def _scan(block: Block) -> StoredScan:
    axis, values = read_values(block)
    _check_scale(block, values)
    references = {}
    for name, value, unit in _CONCENTRATION.findall(block.get("CONCENTRATIONS", "")):
        if parsed := read_number(value):
            if unit.strip().isdigit() or "," in unit:
                raise InputError(f"##CONCENTRATIONS has a decimal comma in the value of {name}")
            references[f"{name} ({unit.strip()})" if unit.strip() else name] = parsed[0]
    unit, stated = axis_unit(block.get("XUNITS", "")), stated_quantity(block.get("YUNITS", ""))
    return StoredScan(
        axis, values, unit, stated, " ".join(block.get("TITLE", "").split()), references
    )


def _check_scale(block: Block, values: Floats) -> None:
    """##FIRSTY is too often wrong to refuse a file by itself, but it does show a lost factor."""
    first = None if "YFACTOR" in block else number(block, "FIRSTY")
    if first and abs(values[0]) > 5 * abs(first):
        raise InputError(f"its first value is {values[0]:g}, not {first:g}: ##YFACTOR is missing")


def _without_references(scans: list[StoredScan]) -> tuple[list[StoredScan], list[str]]:
    """Ocean Optics writes the counts of a sample, the dark and the white as three blocks, all
    labelled as the quantity that was on the screen."""
    roles: dict[Role | None, list[StoredScan]] = {"dark": [], "white": [], None: []}
    for scan in scans:
        role = role_of(scan.name.rpartition(":")[2])
        roles[None if role == "sample" else role].append(scan)
    dark, white, samples = roles["dark"], roles["white"], roles[None]
    if not samples or not any(are_counts(scan.values) for scan in (*white, *dark)):
        return scans, []
    if not any(are_counts(scan.values) for scan in samples):
        return samples, ["skipped the dark and white scans"]
    same_axis = all(np.array_equal(scan.axis, samples[0].axis) for scan in scans)
    if len(white) != 1 or len(dark) > 1 or not same_axis:
        raise InputError("it holds raw counts, but not one white reference on the same axis")
    computed = []
    for scan in samples:
        ratio = reflectance_of(scan.values, white[0].values, dark[0].values if dark else 0)
        if scan.stated == "absorbance":
            computed.append(replace(scan, values=to_absorbance(ratio, "reflectance")))
        elif scan.stated == "reflectance_percent":
            computed.append(replace(scan, values=100 * ratio))
        else:
            computed.append(replace(scan, values=ratio, stated="reflectance"))
    return computed, ["computed the spectrum from the counts of the sample, the dark and the white"]
