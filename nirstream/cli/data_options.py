"""The options that say how to read DATA, shared by the commands that take spectra from files."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from nirstream.cli.printing import print_notes, progress_bar
from nirstream.errors import InputError

if TYPE_CHECKING:
    from nirstream.formats.table import Table
    from nirstream.model.alignment import TargetAxis
    from nirstream.model.arrays import Floats
    from nirstream.model.quantity import Quantity

Command = Callable[..., None]

EXISTING = click.Path(exists=True, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)
QUANTITY = click.Choice(["absorbance", "reflectance", "reflectance_percent"])

_READING = [
    click.option(
        "--rows",
        multiple=True,
        metavar="COLUMN=VALUE",
        help="Only these rows, such as split=train or season=1,2. With != all others.",
    ),
    click.option("--id-column", metavar="COLUMN", help="The ids, if not in the first column."),
    click.option("--sheet", metavar="NAME", help="The workbook's sheet."),
    click.option(
        "--quantity",
        type=QUANTITY,
        metavar="NAME",
        help="What the spectra hold: absorbance, reflectance or reflectance_percent.",
    ),
    click.option("--resample", is_flag=True, help="Interpolate spectra that lie on another axis."),
]
_JOINING = [
    click.option(
        "--reference", type=EXISTING_FILE, help="A table of reference values, joined by sample id."
    ),
    click.option("--reference-id", metavar="COLUMN", help="Its column of sample ids."),
    click.option("--reference-sheet", metavar="NAME", help="Its sheet."),
    click.option("--join-on", metavar="COLUMN", help="The spectra's column to join on, if not id."),
]


class Reading(NamedTuple):
    rows: Sequence[str]
    id_column: str | None
    sheet: str | None
    quantity: Quantity | None
    resample: bool
    reference: Path | None = None
    reference_id: str | None = None
    reference_sheet: str | None = None
    join_on: str | None = None

    def read(
        self,
        paths: Sequence[Path],
        analytes: Sequence[str] = (),
        axis: Floats | TargetAxis | None = None,
    ) -> Table:
        """The chosen rows, on `axis` if given and with their reference values. Prints the notes."""
        from dataclasses import replace

        from nirstream.formats.table import read_table
        from nirstream.formats.tables.join import join_references
        from nirstream.formats.tables.replicates import with_replicates
        from nirstream.formats.tables.selection import select_rows

        several = len(paths) > 1 or any(path.is_dir() for path in paths)
        with progress_bar("Reading") if several else nullcontext() as progress:
            table = read_table(
                paths,
                id_column=self.id_column,
                sheet=self.sheet,
                axis=axis,
                resample=self.resample,
                ignore=self.reference,
                progress=progress,
            )
        if self.reference:
            references = read_table(
                self.reference,
                id_column=self.reference_id,
                sheet=self.reference_sheet,
                spectra=False,
            )
            table = join_references(table, references, analytes, self.join_on)
        table = with_replicates(table, analytes)
        if self.rows:
            table = table.take(select_rows(table, self.rows))
        noted = (note for name in analytes if table.find(name) for note in table.non_values(name))
        notes = (*table.notes, *noted)
        print_notes(notes)
        return replace(table, quantity=self.quantity or table.quantity, notes=notes)


def reading_options(*, references: bool) -> Callable[[Command], Command]:
    """Adds the options, and passes them to the command as one `reading`."""

    def decorate(function: Command) -> Command:
        @wraps(function)
        def command(**values: Any) -> None:
            ours = {name: values.pop(name) for name in Reading._fields if name in values}
            function(reading=Reading(**ours), **values)

        decorated: Command = command
        for option in reversed(_READING + _JOINING * references):
            decorated = option(decorated)
        return decorated

    return decorate


def check_outputs(outputs: Sequence[Path | None], inputs: Sequence[Path | None]) -> None:
    """Before any long work: each output can be written, and replaces no input or other output."""
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if not path.parent.is_dir():
            raise InputError(f"{path}: there is no folder {path.parent}")
        if path.resolve() in taken:
            raise InputError(f"{path} is also read or written by this command. Choose another name")
        taken.add(path.resolve())
