"""CSV, TSV and their kin, as a grid."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, groupby, islice

from nirstream.errors import InputError
from nirstream.formats.tables.grid import Head, Shortcut, first_rows, trimmed
from nirstream.formats.tables.limits import MAX_LINE_CHARACTERS, MAX_ROWS, check_limit

_NUMBER = r"[-+]?[.,]?\d[\d.,]*+(?:[eE][-+]?\d++)?"
# In the order in which they win a tie: decimal commas cut every line evenly too.
_ALL_NUMBERS = {
    "\t": re.compile(rf"\s*+{_NUMBER}(?: *+\t\s*+{_NUMBER})++\s*"),
    ";": re.compile(rf" *+{_NUMBER}(?: *+; *+{_NUMBER})++[; ]*"),
    " ": re.compile(rf" *+{_NUMBER}(?<!,)(?: ++{_NUMBER}(?<!,))++ *"),
}
_ENDS_IN_SPACED_NUMBERS = re.compile(rf"(?: +{_NUMBER}(?<!,)){{3}} *$")
_ENOUGH_LINES = 5
_BLOCK_CHARACTERS = 8192
_OPENS_CELL = re.compile(r'(?:^|[\t;|,])"[^"]*+\Z')
_MOST_LINES = 50  # of one row. Further on, an open quote is a stray one


class TextGrid:
    def __init__(self, text: str, source: str) -> None:
        check_limit(text.count("\n") or text.count("\r"), MAX_ROWS, "lines")
        lines = first_rows(_lines(text), 200_000)
        self._lines_taken, lines = len(lines), _unwrapped(lines)
        self.source = source
        self.separator = _separator(lines)
        self.head = [trimmed(cut_line(line, self.separator)) for line in lines]
        if (header := _header_of_r(lines, self.head)) is not None:
            self.head[header].insert(0, "")
            lines[header] = f'""{self.separator}{lines[header]}'
        self._first_lines, self._text = lines, text

    def rows(
        self, start: int = 0, shortcut: Shortcut | None = None
    ) -> Iterator[tuple[int, list[str]]]:
        later = islice(_lines(self._text), self._lines_taken, None)
        lines = chain(self._first_lines[start:], later)
        for row, line in enumerate(lines, start + 1):
            if shortcut and shortcut(row, line, self.separator):
                continue
            if '"' not in line:
                cells = cut_line(line, self.separator)
            else:
                onward = (line + "\n" for line in chain([line], lines))  # a cell may span lines
                try:
                    cells = next(_reader(onward, self.separator, strict=True))
                except csv.Error as error:
                    raise InputError(f"row {row} has a stray or unclosed quote: {error}") from None
            yield row, list(map(str.strip, cells))


def cut_line(line: str, separator: str) -> list[str]:
    if separator == " ":
        # A unit in brackets belongs to the word before it, and a comment mark is no column.
        line = line.replace("\t", " ").removeprefix("# ")
        line = re.sub(r"(?<=\w) +(?=[(\[])", "\N{NO-BREAK SPACE}", line)
    if '"' not in line:
        cells = line.split(separator)
        return [cell for cell in cells if cell] if separator == " " else cells
    try:
        return next(_reader(iter([line]), separator, strict=False))
    except csv.Error:
        return [line]


def _lines(text: str) -> Iterator[str]:
    """A block at a time, since a list of them all would be a second copy of the file."""
    start = 0
    while start <= len(text):
        if (end := text.find("\n", start + _BLOCK_CHARACTERS)) < 0:
            end = len(text)
        block, start = text[start:end], end + 1
        lines = block.split("\n")
        if "\r" in block:
            lines = "\r".join([line.rstrip("\r") for line in lines]).split("\r")
        check_limit(max(map(len, lines)), MAX_LINE_CHARACTERS, "characters in a line")
        if "\ufeff" in block:  # where files were joined end to end
            lines = [line.removeprefix("\ufeff") for line in lines]
        yield from lines


def _unwrapped(lines: list[str]) -> list[str]:
    """A header that was wrapped in its cell, such as a name above its unit, is still one row."""
    rows: list[str] = []
    top = 0
    while top < len(lines):
        end = top + 1
        if lines[top].count('"') % 2 and _OPENS_CELL.search(lines[top]):
            below = range(top + 1, min(top + _MOST_LINES, len(lines)))
            end = next((index + 1 for index in below if lines[index].count('"') % 2), end)
        rows.append("\n".join(lines[top:end]))
        top = end
    return rows


def _reader(lines: Iterator[str], separator: str, strict: bool) -> Iterator[list[str]]:
    if separator == " ":
        lines = map(str.strip, lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _separator(head: list[str]) -> str:
    """The one between the numbers, whatever the details above them use. Without lines of numbers
    alone, it is the one that cuts the most lines in a row into equally many cells."""
    if declared := re.fullmatch(r'"?sep=([^"\w])"?\s*', head[0]):
        return declared[1]
    lines = [line for line in head if line.strip()]
    holding = {mark: [line for line in lines if mark in line] for mark in "\t;|, "}
    for separator, numbers in _ALL_NUMBERS.items():
        matching = filter(numbers.fullmatch, holding[separator])
        if len(list(islice(matching, _ENOUGH_LINES))) == _ENOUGH_LINES:
            return separator
    spaced = sum(bool(_ENDS_IN_SPACED_NUMBERS.search(line[-100:])) for line in holding[" "])
    if 2 * spaced >= len(lines):
        return " "

    def longest_run(separator: str) -> int:
        counts = (len(cut_line(line, separator)) if separator in line else 1 for line in lines)
        return max((len(list(run)) for count, run in groupby(counts) if count > 1), default=0)

    runs = {separator: longest_run(separator) if holding[separator] else 0 for separator in "\t;|,"}
    best = max(runs, key=runs.__getitem__)
    return best if runs[best] > 1 or best in lines[-1] else " "


def _header_of_r(lines: list[str], head: Head) -> int | None:
    """R's `write.table` gives its row names no header, which leaves that one cell short.

    So would a column too many, and so only R's other habits tell: it quotes names but not
    numbers, and writes the channel 1100 as X1100.
    """
    width = max(map(len, head))
    rows = [index for index, cells in enumerate(head) if len(cells) == width]
    above = [index for index in range(rows[0]) if head[index]]
    if width < 2 or not above or len(head[header := above[-1]]) != width - 1:
        return None
    quoted = all(lines[index].startswith('"') for index in (header, *rows))
    quoted = quoted and any(lines[index].count('"') < 2 * width for index in rows)
    prefixed = sum(bool(re.fullmatch(r"X[\d.]+", cell)) for cell in head[header]) > 1
    numbered = all(re.fullmatch(_NUMBER, cell) for cell in head[header]) and width > 2
    named = not any(re.fullmatch(_NUMBER, head[index][0]) for index in rows)
    distinct = len({head[index][0] for index in rows}) == len(rows)
    return header if distinct and (quoted or prefixed or (numbered and named)) else None
