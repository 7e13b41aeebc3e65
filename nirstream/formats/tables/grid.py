"""Rows of cells, as a text file or a worksheet gives them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol, TypeAlias, TypeVar

Head: TypeAlias = list[list[str]]
# Is offered a row's number, its line of text and the separator. Says whether it took the row.
Shortcut: TypeAlias = Callable[[int, str, str], bool]

_HEAD_ROWS = 500
_FEWEST_HEAD_ROWS = 20
_Row = TypeVar("_Row", bound=Sequence[object])


class Grid(Protocol):
    """`head` holds the first rows, trimmed, from which the layout is told. `separator` is empty
    in a worksheet."""

    source: str
    separator: str
    head: Head

    def rows(
        self, start: int = 0, shortcut: Shortcut | None = None
    ) -> Iterator[tuple[int, list[str]]]:
        """The rows below the first `start`, each with the number that a spreadsheet shows.

        A line that `shortcut` takes is never cut into cells, and is left out.
        """


def first_rows(rows: Iterable[_Row], size: int) -> list[_Row]:
    """Enough for any instrument's details and some numbers. Wide rows stop at a total `size`."""
    head = []
    for row in rows:
        head.append(row)
        size -= len(row)
        if len(head) >= (_HEAD_ROWS if size > 0 else _FEWEST_HEAD_ROWS):
            break
    return head


def trimmed(cells: Iterable[str]) -> list[str]:
    """Without spaces round a cell, or the empty cells with which a spreadsheet pads a row."""
    row = list(map(str.strip, cells))
    while row and not row[-1]:
        row.pop()
    return row


def cell_at(cells: Sequence[str], column: int) -> str:
    return cells[column] if column < len(cells) else ""


def row_above(head: Head, index: int) -> int | None:
    """The nearest that is not blank."""
    return next((row for row in range(index - 1, -1, -1) if head[row]), None)


def decimal_mark(grid: Grid, shown: set[str]) -> str:
    """The one mark that the numbers show, else the one that goes with the separator."""
    if len(shown) == 1:
        return next(iter(shown))
    return "," if grid.separator == ";" else "."
