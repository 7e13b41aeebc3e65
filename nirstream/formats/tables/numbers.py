"""Numbers as people and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from nirstream.errors import InputError
from nirstream.model.arrays import Floats

_PLAIN = re.compile(r"[-+]?(?:\d+(?:([.,])\d*)?|([.,])\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([., '])\d{3}(?:\1\d{3})*(?:([.,])\d+)?", re.ASCII)
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)
_SIGNS = str.maketrans({"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\u2019": "'"})
_NO_VALUE = re.compile(r"[<>\u2264\u2265#].*|\D*", re.DOTALL)


def read_number(text: str) -> tuple[float, str] | None:
    """The value and the decimal mark that the text shows, if any. 1,234 is read as 1.234."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_SIGNS)
    text = text.strip().removesuffix("%").rstrip()
    if plain := _PLAIN.fullmatch(text):
        value, mark = float(text.replace(",", ".")), plain[1] or plain[2] or ""
    elif (grouped := _GROUPED.fullmatch(text)) and grouped[1] != grouped[2]:
        value, mark = float(text.replace(grouped[1], "").replace(",", ".")), grouped[2] or ""
    else:
        return None
    return (value, mark) if math.isfinite(value) else None


def are_plain(cells: Sequence[str]) -> bool:
    """Whether all are numbers as a program writes them, with no unit, space or grouping."""
    if "".join(cells).encode(errors="replace").translate(None, b"0123456789.,eE+-"):
        return False
    try:
        return bool(np.isfinite(_floats(cells)).all())
    except ValueError:
        return False


def is_doubtful(text: str) -> bool:
    """Whether its mark could be decimal or between thousands, as in 1,234."""
    return bool(_EITHER.fullmatch(text))


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks of the cells that can be read one way only: 1,234 shows none."""
    numbers = (read_number(cell) for cell in cells if not _EITHER.fullmatch(cell))
    return {number[1] for number in numbers if number and number[1]}


def read_value(text: str, marks: set[str]) -> float:
    """A measured value, among others that use the decimal `marks`. NA and <0.1 give NaN."""
    number = read_number(text)
    if number is None:
        if _NO_VALUE.fullmatch(text):
            return math.nan
        raise InputError(f"{text[:40]!r} is not a number. Write a plain one, or leave it empty")
    value, mark = number
    if _EITHER.fullmatch(text) and marks != {mark}:
        whole, decimal = text.replace(mark, ""), text.replace(mark, ".")
        raise InputError(
            f"{text!r} could be {decimal} or {whole}. "
            "Use one decimal mark throughout, and no thousands separator"
        )
    return value


def write_value(value: float) -> str:
    """A cell that reads back as the value, whatever decimal mark the rest of its table has."""
    text = "" if math.isnan(value) else repr(value)
    return text + "0" if _EITHER.fullmatch(text) else text


def read_series(cells: Sequence[str], marks: set[str]) -> Floats:
    """An axis or a spectrum, among others that use the decimal `marks`. Text gives NaN.

    Its numbers are of one size, which settles 1.100: after 998 it is 1100, unless the point is the
    decimal mark elsewhere.
    """
    try:
        values = _floats(cells)
        values[np.isinf(values)] = np.nan
    except ValueError:
        values = np.array([n[0] if (n := read_number(cell)) else np.nan for cell in cells])
    if not (doubtful := [i for i, cell in enumerate(cells) if _EITHER.fullmatch(cell)]):
        return values
    if len(doubtful) < len(cells):
        grouped = bool((np.abs(np.delete(values, doubtful)) >= 100).any())
    else:
        grouped = bool(marks and (np.abs(values) < 100).all())
    if grouped and cells[doubtful[0]][-4] not in marks | decimal_marks(cells):
        values[doubtful] = np.round(1000 * values[doubtful])
    return values


def _floats(cells: Sequence[str]) -> Floats:
    if "," in "".join(cells):
        cells = [cell.replace(",", ".") for cell in cells]
    return np.array(cells, dtype=np.float64)
