"""CSV, TSV and their kin."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, groupby, islice

import charset_normalizer

from nirstream.errors import InputError
from nirstream.formats.tables.builder import TableBuilder
from nirstream.formats.tables.header import HEAD_ROWS
from nirstream.formats.tables.layout import start_table
from nirstream.formats.tables.limits import MAX_LINE_CHARACTERS, MAX_ROWS, check_limit
from nirstream.formats.tables.record import Table

# A page of digits has too few letters to tell more code pages apart. The numbers are the same in
# all of them.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252", "latin_1"]


def read_delimited(content: bytes, source: str, *, spectra: bool) -> Table:
    check_limit(max(content.count(b"\n"), content.count(b"\r")), MAX_ROWS, "lines")
    lines = _lines(content)
    head = list(islice(lines, HEAD_ROWS))
    separator = _separator(head)
    builder, below = start_table(
        [_cells_alone(line, separator) for line in head],
        spectra=spectra,
        decimal="," if separator == ";" else ".",
    )
    rest = chain(head[below:], lines)
    for row, line in enumerate(rest, below + 1):
        if not _add_plain(builder, row, line, separator):
            try:
                cells = next(_reader(chain([line], rest), separator))
            except csv.Error as error:
                raise InputError(f"row {row} has a stray or unclosed quote: {error}") from None
            builder.add(row, cells)
    return builder.finish(source)


def _lines(content: bytes) -> Iterator[str]:
    match = min(
        charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=1.0),
        key=lambda match: match.encoding != "utf_8",  # text is never valid UTF-8 by chance
        default=None,
    )
    if match is None:
        raise InputError(
            "not a readable table (try saving it as UTF-8), OPUS, SPC or JCAMP-DX file"
        )
    stream = io.TextIOWrapper(io.BytesIO(content), match.encoding, errors="replace")
    del match  # it holds a decoded copy
    while line := stream.readline(MAX_LINE_CHARACTERS + 1):
        check_limit(len(line), MAX_LINE_CHARACTERS, "characters in a line")
        yield line.removeprefix("\ufeff")


def _reader(lines: Iterator[str], separator: str, strict: bool = True) -> Iterator[list[str]]:
    if separator == " ":
        lines = map(str.strip, lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _cells_alone(line: str, separator: str) -> list[str]:
    try:
        return next(_reader(iter([line]), separator, strict=False))
    except csv.Error:
        return []


def _separator(head: list[str]) -> str:
    """The one that cuts the most lines in a row into equally many cells. Decimal commas can do
    that too, so the comma loses a tie."""
    if head and (declared := re.fullmatch(r'"?sep=([^"\w\n])"?\s*', head[0])):
        return declared[1]
    lines = [line for line in head if line.strip()]

    def longest_run(separator: str) -> int:
        counts = (len(_cells_alone(line, separator)) if separator in line else 1 for line in lines)
        return max((len(list(run)) for count, run in groupby(counts) if count > 1), default=0)

    runs = {separator: longest_run(separator) for separator in "\t;|,"}
    best = max(runs, key=runs.__getitem__)
    return best if runs[best] > 1 or (lines and best in lines[-1]) else " "


def _add_plain(builder: TableBuilder, row: int, line: str, separator: str) -> bool:
    """Cuts the named cells off both ends of a line, without splitting the channels between."""
    header = builder.header
    if not header.channels or separator == " ":
        return False
    before, after = header.channels[0], len(header.cells) - 1 - header.channels[-1]
    if before + after != len(header.named):
        return False
    quoted: list[str] = []
    if (last_quote := line.rfind('"')) >= 0:
        if line.count('"') % 2 or line[last_quote + 1 : last_quote + 2] != separator:
            return False
        quoted, line = _cells_alone(line[: last_quote + 1], separator), line[last_quote + 2 :]
        if not 0 < len(quoted) <= before:
            return False
    *left, middle = line.rstrip("\n").split(separator, before - len(quoted))
    if not after:
        middle = middle.removesuffix(separator)
    middle, *right = middle.rsplit(separator, after)
    named = [*quoted, *left, *right]
    return len(named) == before + after and builder.add_plain(row, named, middle, separator)
