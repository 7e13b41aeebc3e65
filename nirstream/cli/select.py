from pathlib import Path

import click
from click.core import ParameterSource

from nirstream.cli.data_options import EXISTING, EXISTING_FILE, Reading, reading_options
from nirstream.cli.line_options import (
    config_option,
    line_option,
    period_options,
    product_option,
    read_period,
)
from nirstream.cli.printing import csv_stdout, print_notes


@click.command(short_help="Choose the samples that are most worth a lab value.")
@click.argument("data", nargs=-1, type=EXISTING)
@click.option("--count", "-n", type=click.IntRange(1), required=True, help="How many samples.")
@click.option("--model", "model_file", type=EXISTING_FILE, help="Prefer what is new to this model.")
@click.option("--group", metavar="COLUMN", help="Rows that share its value are one sample.")
@config_option
@line_option
@product_option
@period_options
@click.option("--tagged", is_flag=True, help="Only the line's spectra that have a sample id.")
@reading_options(references=False)
def command(
    data: tuple[Path, ...],
    count: int,
    model_file: Path | None,
    group: str | None,
    config_path: Path,
    line: str | None,
    product: str | None,
    since: str | None,
    until: str | None,
    tagged: bool,
    reading: Reading,
) -> None:
    """Write the most informative spectra of DATA, or of a line's past, as CSV: the best first.

    Send those samples to the lab, add its values as a column, and give the table to `fit`.
    Faulty scans, a bare belt and repeats are passed over. On a line, what its model and its lab
    values can already tell is too.

    \b
    nirstream select harvest.csv --count 30 > for_the_lab.csv
    nirstream select -c plant.yaml --since 2027-01-02 --count 5
    """
    source = click.get_current_context().get_parameter_source("config_path")
    if data and (
        source is ParameterSource.COMMANDLINE or line or product or since or until or tagged
    ):
        raise click.UsageError("give either DATA, or the options that choose a line's past")
    if not data and any(reading):
        raise click.UsageError("the options for reading tables need DATA")
    if not data and source is ParameterSource.DEFAULT and not config_path.exists():
        raise click.UsageError("give DATA, or -c CONFIG for a line's past")

    from nirstream.calibration.selection.from_table import select_from
    from nirstream.formats.csv_out import write_table_csv
    from nirstream.formats.model_file import load_model

    model, analysed = load_model(model_file) if model_file else None, None
    if data:
        table = reading.read(data, axis=model.target.whole if model else None)
    else:
        from nirstream.config.loading import load_config
        from nirstream.pipeline.line_past import line_past
        from nirstream.pipeline.spectra_export import ExportScope
        from nirstream.store import database

        config = load_config(config_path)
        name = config.line(line)
        scope = ExportScope(*read_period(since, until, config.lines[name].time_zone), product)
        with database.reading(config.state_dir) as db:
            table, analysed, model = line_past(db, name, config.lines[name], scope, model, tagged)
    chosen = select_from(table, count, model, group, analysed)
    print_notes(chosen.notes)
    write_table_csv(csv_stdout(), chosen)
