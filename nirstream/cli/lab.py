import signal
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import tzinfo
from pathlib import Path
from typing import Any

import click

from nirstream.cli.line_options import change_options, config_option, send, signed
from nirstream.cli.printing import plain, print_notes, print_table, say
from nirstream.errors import InputError

_MOST_SHOWN = 20

_id_option = click.option("--sample-id", default="", help="The sample's id.")
_number_option = click.option("--number", type=int, help="Or the number of a value in `lab list`.")
_time_option = click.option(
    "--time", help="When it was taken: with an offset, or in the line's time_zone."
)
_end_option = click.option("--end", help="For a composite sample, when its collection ended.")


@click.group()
def command() -> None:
    """Enter, import, amend and list lab values."""


@command.command()
@click.argument("values", nargs=-1, required=True, metavar="ANALYTE=VALUE...")
@_id_option
@_time_option
@_end_option
@change_options
def add(
    values: tuple[str, ...],
    sample_id: str,
    time: str | None,
    end: str | None,
    config_path: Path,
    line: str | None,
    **audit: Any,
) -> None:
    """Add or correct a sample's values, as in `fat=22.5`. `fat=none` withdraws one."""
    from nirstream.formats.times import parse_day
    from nirstream.monitor.commands import AddLab, LabSample

    zone = _zone(config_path, line)
    start, precision_s = parse_day(time, zone) or (_read_time(time, zone), 0.0)
    sample = LabSample(
        dict(map(_read_value, values)),
        sample_id.strip(),
        start,
        precision_s=precision_s,
        end=_read_time(end, zone),
    )
    send(config_path, line, AddLab((sample,), **audit))


@command.command()
@click.argument("sample_id")
@_time_option
@_end_option
@change_options
def taken(
    sample_id: str,
    time: str | None,
    end: str | None,
    config_path: Path,
    line: str | None,
    **audit: Any,
) -> None:
    """Note that a sample was taken now, for a later value that has only its id."""
    from nirstream.monitor.commands import TakeSample

    zone = _zone(config_path, line)
    send(
        config_path,
        line,
        TakeSample(sample_id.strip(), _read_time(time, zone), _read_time(end, zone), **audit),
    )


@command.command()
@click.argument("values", nargs=-1, metavar="[ANALYTE=VALUE]...")
@_id_option
@_number_option
@click.option("--new-id", help="The id that it should have had.")
@_time_option
@_end_option
@change_options
def amend(
    values: tuple[str, ...],
    time: str | None,
    end: str | None,
    config_path: Path,
    line: str | None,
    **fields: Any,
) -> None:
    """Give a sample another id, time or values. `fat=none` withdraws one."""
    from nirstream.monitor.commands import AmendLab

    zone = _zone(config_path, line)
    fields |= {"time": _read_time(time, zone), "end": _read_time(end, zone)}
    send(config_path, line, AmendLab(values=dict(map(_read_value, values)), **fields))


@command.command()
@_id_option
@_number_option
@change_options
def undo(config_path: Path, line: str | None, **fields: Any) -> None:
    """Put back the values that a sample's last change replaced."""
    from nirstream.monitor.commands import UndoLab

    send(config_path, line, UndoLab(**fields))


@command.command()
@_id_option
@_number_option
@change_options
def confirm(config_path: Path, line: str | None, **fields: Any) -> None:
    """Let a held value count: it is no typing error, or its sample is one of its own."""
    from nirstream.monitor.commands import ConfirmLab

    send(config_path, line, ConfirmLab(**fields))


@command.command("import")
@click.argument("table", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--id-column", help="The column of sample ids, if its name is unusual.")
@click.option("--time-column", help="The column of sampling times, likewise.")
@click.option("--date-column", help="The column of dates, if apart from the times.")
@click.option("--end-column", help="The column with the ends of composite samples.")
@click.option(
    "--rows", multiple=True, metavar="COLUMN=VALUE", help="Only these rows, such as Line=2."
)
@click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read 01/02/2027.")
@click.option("--time-zone", metavar="ZONE", help="Of local times, if not the line's time_zone.")
@click.option("--sheet", help="The workbook's sheet.")
@change_options
def import_table(
    table: Path, config_path: Path, line: str | None, by: str, why: str, **layout: Any
) -> None:
    """Add the values of a LIMS export: all of them or, if one row is bad, none.

    Importing a file again changes nothing, except for values that have been corrected in it.
    """
    import time

    from nirstream.config.setup import load_setup
    from nirstream.formats.lab.reader import read_lab_table
    from nirstream.pipeline.lab_import import import_commands, lab_analytes
    from nirstream.pipeline.stored_line import active_models
    from nirstream.service.web.client import carry_out
    from nirstream.store.database import reading
    from nirstream.store.lab_values import StoredLabValues
    from nirstream.store.sample_log import StoredSampleLog

    setup = load_setup(config_path)
    line = setup.config.line(line)
    config = setup.config.lines[line]
    analytes = lab_analytes(active_models(setup, line).items(), config)
    lab = read_lab_table(table, analytes, layout.pop("time_zone") or config.time_zone, **layout)
    print_notes(lab.notes)
    commands = import_commands(lab, table.name, time.time(), by, why)
    started = time.time()
    with _to_the_end():
        outcomes = carry_out(config_path, line, list(map(signed, commands)))
    with reading(setup.config.state_dir) as db:
        counts = StoredLabValues(db, line).count()
        changes = StoredSampleLog(db, line).made_since(started)
    _list_some([change.text for change in changes], "changes")
    _list_some([note for outcome in outcomes for note in outcome.splitlines()[1:]], "ignored")
    totals = ", ".join(f"{count:,} {status}" for status, count in counts.items())
    samples = "1 sample" if len(lab.rows) == 1 else f"{len(lab.rows):,} samples"
    click.echo(f"Imported {samples}. The line's values are now: {totals or 'none'}")
    if counts.keys() & {"held", "unpaired"}:
        click.echo("`nirstream lab list` shows those that are held or unpaired, and why")


def _list_some(texts: list[str], what: str) -> None:
    for text in texts[:_MOST_SHOWN]:
        say(plain(text))
    if len(texts) > _MOST_SHOWN:
        say(f"and {len(texts) - _MOST_SHOWN:,} more {what}, which `nirstream export audit` lists")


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
        values = (dict(zip(header, row, strict=True)) for row in rows)
        shown = [each for each in values if everything or each["status"] in ("held", "unpaired")]
    for value in shown:
        if value["status"] == "held" and value["prediction"] is not None:
            value["reason"] = "a likely typing error"
    if shown:
        names = [name for name in header if name not in ("received", "end")]
        cells = [[_cell(value[name]) for name in names] for value in shown]
        print_table([names, *cells], text_columns=range(len(names)))
    else:
        click.echo("There are no lab values" if everything else "No lab value is held or unpaired")


def _cell(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value or "")


@contextmanager
def _to_the_end() -> Iterator[None]:
    """An import goes in short steps. It outlasts a closed terminal and a first request to stop."""

    def put_off(number: int, frame: object) -> None:
        signal.signal(number, signal.default_int_handler)
        click.echo(
            "Finishing the import, so that no part is left out. Ask again to stop it", err=True
        )

    before = {number: signal.signal(number, put_off) for number in (signal.SIGINT, signal.SIGTERM)}
    before[signal.SIGHUP] = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        yield
    except (InputError, OSError, sqlite3.OperationalError, KeyboardInterrupt) as error:
        raise InputError(
            f"{str(error).rstrip('.') or 'stopped'}\n"
            "The import may be incomplete. Running it again is safe, and adds what is missing"
        ) from None
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _read_value(text: str) -> tuple[str, float | None]:
    analyte, _, value = text.rpartition("=")
    try:
        if analyte:
            return analyte, None if value.lower() in ("none", "null") else float(value)
    except ValueError:
        pass
    raise click.UsageError(f"{text!r} is not of the form fat=22.5, with a decimal point")


def _zone(config_path: Path, line: str | None) -> tzinfo | None:
    from nirstream.config.loading import load_config

    config = load_config(config_path)
    return config.lines[config.line(line)].time_zone


def _read_time(text: str | None, zone: tzinfo | None) -> float | None:
    from nirstream.formats.times import parse_time

    return parse_time(text, zone) if text else None
