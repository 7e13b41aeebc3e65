"""The numbers of a JCAMP-DX block.

`(XY..XY)` lists pairs. In `(X++(Y..Y))` the axis is even, and each line has one position, as a
check, and then values. These may be compressed, with a letter for the sign and first digit:

    @, A to I, a to i    a value               A23 is 123, and a23 is -123
    %, J to R, j to r    a difference          J2 is 12 more than the value before
    S to Z, s            a count, 1 to 9       the value or difference before, that many times

After a line that ends in a difference, the next one repeats the last value as a check.
"""

import math
import re
from itertools import accumulate, repeat

import numpy as np

from nirstream.errors import InputError
from nirstream.formats.instruments.jcamp.records import Block, number
from nirstream.formats.tables.limits import check_limit
from nirstream.model.arrays import Floats
from nirstream.model.axis import MAX_CHANNELS


def _digits(positive: str, negative: str) -> dict[str, str]:
    signed = {letter: f"-{digit}" for digit, letter in enumerate(negative, 1)}
    return signed | {letter: str(digit) for digit, letter in enumerate(positive)}


_VALUES = _digits("@ABCDEFGHI", "abcdefghi")
_DIFFERENCES = _digits("%JKLMNOPQR", "jklmnopqr")
_COUNTS = {letter: str(digit) for digit, letter in enumerate("STUVWXYZs", 1)}

_DECIMAL = r"[-+]?(?:\d++\.?\d*+|\.\d++)"
_PLAIN = re.compile(rf"{_DECIMAL}(?:[Ee][-+]?\d++)?+|\?", re.ASCII)
_PLAIN_LINE = re.compile(rf"(?:(?:{_PLAIN.pattern})(?:[\s,;]++|(?=[-+?])|$)){{2,}}+", re.ASCII)
# Here E is a digit, unless it has the sign of an exponent and follows a decimal point.
_COMPRESSED = re.compile(
    rf"[-+]?\d*+\.\d++[Ee][-+]\d++|{_DECIMAL}|[@%A-Ra-r]\d*+(?:\.\d*+)?|[S-Zs]\d{{0,9}}+(?!\d)|\?",
    re.ASCII,
)
_DECIMAL_COMMA = re.compile(r"(?<!\d)(\d++),(\d++)")


def read_values(block: Block) -> tuple[Floats, Floats]:
    """The axis and the values, scaled. A missing value is NaN."""
    form, _, table = (block.get("XYDATA") or block["XYPOINTS"]).partition("\n")
    form = "".join(form.split()).upper()
    declared = number(block, "NPOINTS")
    check_limit(declared or 0, MAX_CHANNELS, "channels")
    pairs = form in ("(XY..XY)", "(XY)")
    if not (pairs or re.fullmatch(r"\(X\+\+\(\w\.+\w\)\)", form)):
        raise InputError(f"its values are in the unknown form {form[:20]!r}")
    if declared and _has_decimal_commas(table, declared, pairs):
        table = _DECIMAL_COMMA.sub(r"\1.\2", table)
    axis, values = _pairs(block, table) if pairs else _even_table(block, table)
    return axis, _scaled(values, number(block, "YFACTOR"))


def _has_decimal_commas(table: str, points: float, pairs: bool) -> bool:
    """The standard has commas between numbers, so only a count too high shows them to be marks."""
    expected = 2 * points if pairs else points + len(_lines(table))
    return "," in table and "." not in table and len(_PLAIN.findall(table)) > expected


def _pairs(block: Block, table: str) -> tuple[Floats, Floats]:
    tokens = [token for line in _lines(table) for token in _tokens(line, _PLAIN)]
    numbers = np.array([math.nan if token == "?" else float(token) for token in tokens])
    _check_count(block, len(numbers) / 2)
    return _scaled(numbers[::2], number(block, "XFACTOR")), numbers[1::2]


def _even_table(block: Block, table: str) -> tuple[Floats, Floats]:
    lines = _lines(table)
    grammar = _PLAIN if all(map(_PLAIN_LINE.fullmatch, lines)) else _COMPRESSED
    values: list[float] = []
    starts: dict[int, float] = {}  # each line's position, by the index of its first value
    checked = False
    for line in lines:
        position, *tokens = _tokens(line, grammar)
        if not tokens or not _PLAIN.fullmatch(position) or position == "?":
            raise InputError(f"the line {line[:40]!r} is not a position and its values")
        own, ends_in_difference = _expand(tokens, values[-1] if values else None)
        if line is lines[-1] and own == [0] and len(values) == number(block, "NPOINTS"):
            break  # some programs end on a check that they leave at zero
        repeats = checked and tokens[0][0] not in _DIFFERENCES
        if repeats and not math.isclose(own[0], values.pop(), rel_tol=1e-9, abs_tol=1e-9):
            raise InputError(f"the line {line[:40]!r} fails the file's own check: it is damaged")
        starts[len(values)] = float(position)
        values += own
        check_limit(len(values), MAX_CHANNELS, "channels")
        checked = ends_in_difference
    _check_count(block, len(values))
    axis = _even_axis(block, len(values))
    _check_starts(starts, axis, number(block, "XFACTOR") or 1)
    return axis, np.array(values)


def _lines(table: str) -> list[str]:
    return [line for raw in table.split("\n") if (line := raw.strip())]


def _tokens(line: str, grammar: re.Pattern[str]) -> list[str]:
    tokens = grammar.findall(line)
    if not tokens or grammar.sub("", line).strip(" \t,;()") or re.search(r"\.\d*+\.", line):
        raise InputError(f"the line {line[:40]!r} holds more than numbers")
    return tokens


def _expand(tokens: list[str], before: float | None) -> tuple[list[float], bool]:
    """A line's values, and whether the last was given as a difference."""
    values: list[float] = []
    difference: float | None = None
    for token in tokens:
        letter, rest = token[0], token[1:]
        last = values[-1] if values else before
        if letter in _COUNTS and values:
            more = int(_COUNTS[letter] + rest) - 1
            check_limit(len(values) + more, MAX_CHANNELS, "channels")
            values += accumulate(repeat(difference or 0, more), initial=values.pop())
        elif letter in _DIFFERENCES and last is not None:
            difference = float(_DIFFERENCES[letter] + rest)
            values.append(last + difference)
        elif letter in _COUNTS or letter in _DIFFERENCES:
            raise InputError(f"a line starts with {token[:20]!r}, which needs a value before it")
        else:
            difference = None
            values.append(math.nan if letter == "?" else float(_VALUES.get(letter, letter) + rest))
    return values, difference is not None


def _check_count(block: Block, count: float) -> None:
    declared = number(block, "NPOINTS")
    if count % 1 or count < 2 or declared not in (None, count):
        expected = "" if declared is None else f", but it declares {declared:g}"
        raise InputError(f"{count:g} points{expected}")


def _even_axis(block: Block, count: int) -> Floats:
    first, last, step = (number(block, label) for label in ("FIRSTX", "LASTX", "DELTAX"))
    if first is not None and last is not None:
        return np.linspace(first, last, count)
    if first is not None and step and number(block, "NPOINTS"):
        return first + step * np.arange(count, dtype=np.float64)
    raise InputError("it does not give its axis: ##FIRSTX and ##LASTX")


def _check_starts(starts: dict[int, float], axis: Floats, factor: float) -> None:
    """A line's position is rounded, may be a channel or two off, and is not always scaled."""
    written, expected = np.array(list(starts.values())), axis[list(starts)]
    decimals = next((d for d in range(9) if (written.round(d) == written).all()), 9)
    for scale in (1, factor):
        slack = 2.5 * abs(axis[1] - axis[0]) + abs(scale) / 10**decimals
        if not (off := np.abs(scale * written - expected) > slack).any():
            return
    line = off.argmax()
    raise InputError(
        f"a line starts at {factor * written[line]:g}, where ##FIRSTX and ##LASTX put "
        f"{expected[line]:g}. The file is damaged, or its axis is uneven: export it as CSV"
    )


def _scaled(numbers: Floats, factor: float | None) -> Floats:
    """Dividing by 1000 gives exactly 0.401, where multiplying by 0.001 may not."""
    if factor is None:
        return numbers
    if factor == 0:
        raise InputError("its ##XFACTOR or ##YFACTOR is 0")
    divisor = np.round(1 / factor)
    return numbers / divisor if divisor and 1 / divisor == factor else numbers * factor
