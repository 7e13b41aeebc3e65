"""Lab values from a LIMS export or a spreadsheet: one row a sample, or one row a result."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import tzinfo
from pathlib import Path

from nirstream.errors import InputError
from nirstream.formats.lab.analyte_labels import AnalyteNames
from nirstream.formats.lab.id_column import find_id_column
from nirstream.formats.lab.layouts import find_series
from nirstream.formats.lab.records import LabTable
from nirstream.formats.lab.results import read_results
from nirstream.formats.lab.samples import gather, gather_rejected
from nirstream.formats.lab.sampling_times import Clock, Sampled, shown_order
from nirstream.formats.lab.sheet import read_sheet
from nirstream.formats.lab.time_columns import find_time_columns, unused_periods
from nirstream.formats.lab.zones import zone_named
from nirstream.formats.table import PathName
from nirstream.formats.tables.dates import DateOrder
from nirstream.formats.tables.record import Table, some
from nirstream.formats.tables.selection import select_rows
from nirstream.monitor.lab.analytes import LabAnalyte


def read_lab_table(
    path: PathName,
    analytes: Sequence[LabAnalyte],
    time_zone: tzinfo | str | None,
    date_order: DateOrder | None = None,
    *,
    id_column: str | None = None,
    time_column: str | None = None,
    date_column: str | None = None,
    end_column: str | None = None,
    sheet: str | None = None,
    rows: Sequence[str] = (),
) -> LabTable:
    """The samples with a value of the `analytes`, among the `rows` such as `Line=2`.

    Times that state no zone are in `time_zone`. `time_column` holds the date too, unless there is
    a `date_column`. One bad row refuses the file, so an import is never half done.
    """
    names = AnalyteNames(analytes)
    whole = read_sheet(Path(path), sheet, names)
    table = whole.take(select_rows(whole, rows)) if rows else whole
    # A row counter and the order of day and month show best in the whole file.
    id_header = whole.header(id_column) if id_column else find_id_column(whole)
    columns = find_time_columns(table, date_column, time_column, end_column)
    zone = zone_named(time_zone) if isinstance(time_zone, str) else time_zone
    clock = Clock(table, columns, zone, date_order or shown_order(whole, columns))

    if not (id_header or columns[0].date):
        raise InputError(
            f"{table.source}: none of {some(table.columns, 20)} is a usual name for the sample id "
            "or the sampling time. Name them: --id-column, --time-column"
        )
    notes = []
    if id_header and clock.take_midnights_for_dates():
        notes.append("every time is 00:00, so only the dates count")
    if unused := unused_periods(table, columns):
        notes.append(
            f"no time is taken from {some(unused)}. For composite samples, name their start and "
            "end: --time-column, --end-column"
        )
    filters = [condition.partition("=")[0] for condition in rows]
    chosen = [table.header(column) for column in filters if not column.endswith("!")]
    for header in chosen:
        empty = whole.rows[[not cell for cell in whole.columns[header]]]
        if len(empty) and all(table.columns[header]):
            notes.append(f"left out for an empty {header}: row {some(empty)}")

    lab = read_samples(table, names, id_header, clock.read, clock.headers, chosen)
    if untimed := [row.row for row in lab.rows if row.time is None]:
        which = f": row {some(untimed)}" if columns[0].date else ""
        notes.append(f"values with no sampling time pair by their id alone{which}")
    return replace(lab, notes=(*lab.notes, *(f"{table.source}: {note}" for note in notes)))


def read_samples(
    table: Table,
    names: AnalyteNames,
    id_header: str | None,
    when: Callable[[int], Sampled | None],
    time_headers: Collection[str] = (),
    chosen: Collection[str] = (),
) -> LabTable:
    """The samples of a sheet. `when` reads the time of the row at an index from `time_headers`,
    and `chosen` are the columns by which the rows were picked."""
    layout = find_series(table, names, {id_header, *time_headers})
    results, voided, units, on_results = read_results(table, layout, chosen)
    samples, on_samples = gather(table, results, id_header, when)
    notes = [*table.notes, *on_results, *on_samples]
    present = {series.label.analyte.name for series in layout.series}
    if absent := [analyte.name for analyte in names.analytes if analyte.name not in present]:
        kind = "test" if layout.by_result else "column"
        notes.append(f"{table.source} has no {kind} for {some(absent)}")
    if left_out := [name for name in dict.fromkeys(layout.left_out) if name not in chosen]:
        notes.append(f"{table.source}: left out, as no analyte matches: {', '.join(left_out)}")
    rejected = gather_rejected(table, voided, id_header, when, samples)
    return LabTable(tuple(samples), tuple(notes), units, tuple(rejected))
