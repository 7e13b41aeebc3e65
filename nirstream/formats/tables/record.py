"""What every reader returns."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Self

import numpy as np

from nirstream.errors import InputError
from nirstream.formats.tables.numbers import decimal_marks, read_number, read_value
from nirstream.model.alignment import TargetAxis
from nirstream.model.arrays import Bools, Floats, Ints
from nirstream.model.quantity import Quantity

_UNIT = re.compile(r"(.+?)\s*(?:[(\[]([^()\[\]]*)[)\]]|(%))")


def name_key(name: str) -> str:
    """What `Sample ID`, `sample_id` and `SampleId` share."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def split_unit(header: str) -> tuple[str, str]:
    """`Fat (%)` gives `Fat` and `%`."""
    match = _UNIT.fullmatch(header)
    return (match[1], match[2] or match[3] or "") if match else (header, "")


def file_stem(path: PurePath) -> str:
    """What names a file's lone spectrum: `scans/R17.0.gz` gives `R17`."""
    return PurePath(re.sub(r"(?i)\.gz$", "", path.name)).stem


def some(items: Iterable[object], most: int = 8, width: int | None = 60) -> str:
    """The first few items, each cut to `width`, for a message."""
    texts = [str(item)[:width] for item in items]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


@dataclass(frozen=True, kw_only=True, eq=False)
class Table:
    """Rows of one or more files. `spectra` is (rows, len(axis)), with NaN for a bad cell.

    `columns` holds every column that is not a channel, as text under its header. `id_column` is
    None where the ids are file names or, if `numbered`, count the rows from 1. `rows` are the
    numbers that a spreadsheet shows. `decimal` is the decimal mark of the rest of the file, for a
    column that does not show its own. `quantity` and `axis_unit` are set only where the file
    states them. `samples` names each row's sample, where that is known and not its id. `notes` tell
    the user what was skipped or assumed.
    """

    source: str
    ids: Sequence[str]
    axis: Floats
    spectra: Floats
    rows: Ints
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    id_column: str | None = None
    numbered: bool = False
    samples: Sequence[str] | None = None
    decimal: str = "."
    quantity: Quantity | None = None
    axis_unit: str = ""
    notes: tuple[str, ...] = ()

    @property
    def target(self) -> TargetAxis:
        """Its axis, for other spectra to be put on."""
        return TargetAxis(self.axis, self.axis_unit)

    def __len__(self) -> int:
        return len(self.ids)

    def find(self, name: str) -> str | None:
        """The header for a name, in any letter case and with or without a unit in brackets."""
        key = name_key(name)
        matches = [header for header in self.columns if name_key(header) == key] or [
            header for header in self.columns if name_key(split_unit(header)[0]) == key
        ]
        if len(matches) > 1:
            raise InputError(
                f"{self.source}: the columns {some(map(repr, matches))} could each be {name!r}. "
                "Rename one"
            )
        return matches[0] if matches else None

    def header(self, name: str) -> str:
        if (header := self.find(name)) is None:
            others = f"Its named columns are {some(self.columns, 20)}" if self.columns else ""
            raise InputError(f"{self.source} has no column {name!r}. {others}".rstrip(". "))
        return header

    def text(self, name: str) -> Sequence[str]:
        return self.columns[self.header(name)]

    def numbers(self, name: str) -> Floats:
        """A column's values (rows,), with NaN for an empty cell, NA or <0.1."""
        cells = self.text(name)
        marks = decimal_marks(cells) or {self.decimal}
        values = np.empty(len(cells))
        for index, cell in enumerate(cells):
            try:
                values[index] = read_value(cell, marks)
            except InputError as error:
                raise InputError(f"{self.place(index, name)}: {error}") from None
        percent = np.array([cell.endswith("%") for cell in cells], dtype=np.bool_)
        if (values[percent] > 1).any() and (small := ~percent & (values > 0) & (values < 1)).any():
            row = int(small.argmax())
            raise InputError(
                f"{self.place(row, name)}: {cells[row]!r} among percentages could be "
                f"{values[row]:g}% or {100 * values[row]:g}%. Write the whole column one way"
            )
        return values

    def plain(self, header: str) -> Sequence[str]:
        """A column's cells, with a decimal point in place of a decimal comma."""
        cells = self.columns[header]
        if (decimal_marks(cells) or {self.decimal}) != {","}:
            return cells
        numbers = [read_number(cell) for cell in cells]
        return [repr(n[0]) if n and n[1] == "," else c for n, c in zip(numbers, cells, strict=True)]

    def non_values(self, name: str) -> tuple[str, ...]:
        """A note on the cells of a column that hold text in place of a value, if any do."""
        cells = self.text(name)
        missing = np.flatnonzero(np.isnan(self.numbers(name))).tolist()
        found = [f"{cells[i][:20]!r} in row {self.rows[i]}" for i in missing if cells[i]]
        note = f"{self.source}, column {self.header(name)}: no value is taken from {some(found)}"
        return (note,) if found else ()

    def place(self, index: int, name: str) -> str:
        return f"{self.source}, row {self.rows[index]}, column {self.header(name)}"

    def matches(self, name: str, values: Iterable[str]) -> Bools:
        """Which rows have one of the values in a column, in any letter case."""
        cells, wanted = self.text(name), {name_key(value) for value in values}
        keys = {cell: name_key(cell) for cell in dict.fromkeys(cells)}
        if absent := wanted - set(keys.values()):
            raise InputError(
                f"{self.source}: no row has {some(map(repr, sorted(absent)))} in column "
                f"{self.header(name)}, which holds {some(map(repr, keys))}"
            )
        return np.array([keys[cell] in wanted for cell in cells])

    def take(self, which: Bools | Ints | list[int]) -> Self:
        """The rows of a mask or of indices."""
        indices = np.arange(len(self))[which].tolist()
        return replace(
            self,
            ids=[self.ids[i] for i in indices],
            samples=self.samples and [self.samples[i] for i in indices],
            spectra=self.spectra[which],
            rows=self.rows[which],
            columns={name: [cells[i] for i in indices] for name, cells in self.columns.items()},
        )
