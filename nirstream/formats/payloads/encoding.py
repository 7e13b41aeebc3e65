"""What the programs that publish spectra write into the default JSON."""

from nirstream.formats.tables.record import Table


def axis_fields(table: Table) -> dict[str, object]:
    unit = {"axis_unit": table.axis_unit} if table.axis_unit in ("nm", "cm-1") else {}
    return {**unit, "axis": table.axis.tolist()}
