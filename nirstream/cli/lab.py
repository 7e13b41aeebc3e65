from pathlib import Path
from typing import Any

import click

from nirstream.cli.line_options import change_options, config_option, send, signed
from nirstream.cli.printing import print_notes, print_table

_id_option = click.option("--sample-id", default="", help="The sample's id.")
_time_option = click.option(
    "--time", help="When it was taken: with an offset, or in the line's time_zone."
)


@click.group()
def command() -> None:
    """Enter, import and list lab values."""


@command.command()
@click.argument("values", nargs=-1, required=True, metavar="ANALYTE=VALUE...")
@_id_option
@_time_option
@change_options
def add(
    values: tuple[str, ...],
    sample_id: str,
    time: str | None,
    config_path: Path,
    line: str | None,
    **audit: Any,
) -> None:
    """Add or correct a sample's values, as in `fat=22.5`. `fat=none` withdraws one."""
    from nirstream.monitor.commands import AddLab, LabSample

    sample = LabSample(
        dict(map(_read_value, values)), sample_id, _read_time(time, config_path, line)
    )
    send(config_path, line, AddLab((sample,), **audit))


@command.command()
@click.argument("sample_id")
@_time_option
@change_options
def taken(
    sample_id: str, time: str | None, config_path: Path, line: str | None, **audit: Any
) -> None:
    """Note that a sample was taken now, for a later value that has only its id."""
    from nirstream.monitor.commands import TakeSample

    send(config_path, line, TakeSample(sample_id, _read_time(time, config_path, line), **audit))


@command.command()
@_id_option
@click.option("--number", type=int, help="The value's number in `lab list`, if it has no id.")
@change_options
def confirm(config_path: Path, line: str | None, **fields: Any) -> None:
    """Let a value count that was held as a likely typing error."""
    from nirstream.monitor.commands import ConfirmLab

    send(config_path, line, ConfirmLab(**fields))


@command.command("import")
@click.argument("table", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--id-column", help="The column of sample ids, if its name is unusual.")
@click.option("--time-column", help="The column of sampling times, likewise.")
@click.option("--date-column", help="The column of dates, if apart from the times.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read 01/02/2027.")
@click.option("--time-zone", metavar="ZONE", help="Of local times, if not the line's time_zone.")
@click.option("--sheet", help="The workbook's sheet.")
@change_options
def import_table(
    table: Path, config_path: Path, line: str | None, by: str, why: str, **layout: Any
) -> None:
    """Add the values of a LIMS export: one row a sample, one column an analyte.

    Importing a file again changes nothing, except for values that have been corrected in it.
    """
    from nirstream.config.setup import load_setup
    from nirstream.formats.lab.reader import read_lab_table
    from nirstream.formats.lab.records import LabAnalyte
    from nirstream.monitor.commands import MAX_SAMPLES, AddLab, LabSample
    from nirstream.service.web.client import carry_out
    from nirstream.store.database import reading
    from nirstream.store.line_history import StoredHistory

    setup = load_setup(config_path)
    line = setup.config.line(line)
    units = {a.name: a.unit for model in setup.models[line].values() for a in model.analytes}
    zone = layout.pop("time_zone") or setup.config.lines[line].time_zone
    lab = read_lab_table(table, [LabAnalyte(*item) for item in units.items()], zone, **layout)
    print_notes(lab.notes)
    samples = tuple(
        LabSample(dict(r.values), r.sample_id or "", r.time if r.precision_s <= 60 else None)
        for r in lab.rows
    )
    commands = [
        AddLab(
            samples[start : start + MAX_SAMPLES],
            imported=True,
            by=by,
            why=why or f"imported {table.name}",
        )
        for start in range(0, len(samples), MAX_SAMPLES)
    ]
    carry_out(config_path, line, list(map(signed, commands)))
    with reading(setup.config.state_dir) as db:
        counts = StoredHistory(db, line).count_values()
    totals = ", ".join(f"{count:,} {status}" for status, count in counts.items())
    click.echo(f"Imported {len(samples):,} samples. The line's values are now: {totals or 'none'}")
    if counts.keys() & {"held", "unpaired"}:
        click.echo("`nirstream lab list` shows those that are held or unpaired, and why")


@command.command("list")
@config_option
@click.option("--line", help="Only this line.")
@click.option("--all", "everything", is_flag=True, help="Also those that are paired or withdrawn.")
def list_values(config_path: Path, line: str | None, everything: bool) -> None:
    """Show the values that are held or have not paired, and why."""
    from nirstream.config.loading import load_config
    from nirstream.store.database import reading
    from nirstream.store.exports import Selection, export

    config = load_config(config_path)
    with reading(config.state_dir) as db:
        header, rows = export(db, "lab", Selection(line and config.line(line)))
        shown = [
            [f"{cell:.6g}" if isinstance(cell, float) else str(cell or "") for cell in row[:-1]]
            for row in rows
            if everything or row[header.index("status")] in ("held", "unpaired")
        ]
    if shown:
        print_table([header[:-1], *shown], text_columns=range(len(header)))
    else:
        click.echo("There are no lab values" if everything else "No lab value is held or unpaired")


def _read_value(text: str) -> tuple[str, float | None]:
    analyte, _, value = text.rpartition("=")
    try:
        if analyte:
            return analyte, None if value.lower() in ("none", "null") else float(value)
    except ValueError:
        pass
    raise click.UsageError(f"{text!r} is not of the form fat=22.5, with a decimal point")


def _read_time(text: str | None, config_path: Path, line: str | None) -> float | None:
    from nirstream.config.loading import load_config
    from nirstream.formats.times import parse_time

    config = load_config(config_path)
    return parse_time(text, config.lines[config.line(line)].time_zone) if text else None
