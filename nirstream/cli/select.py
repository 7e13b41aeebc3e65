from pathlib import Path

import click

from nirstream.cli.data_options import EXISTING, EXISTING_FILE, Reading, reading_options
from nirstream.cli.printing import csv_stdout, print_notes


@click.command(short_help="Choose the samples that are most worth a lab value.")
@click.argument("data", nargs=-1, required=True, type=EXISTING)
@click.option("--count", "-n", type=click.IntRange(1), required=True, help="How many samples.")
@click.option("--model", "model_file", type=EXISTING_FILE, help="Prefer what is new to this model.")
@click.option("--group", metavar="COLUMN", help="Rows that share its value are one sample.")
@reading_options(references=False)
def command(
    data: tuple[Path, ...], count: int, model_file: Path | None, group: str | None, reading: Reading
) -> None:
    """Write the most informative spectra of DATA as CSV, the best first.

    Send those samples to the lab, add its values as a column, and give the table to `fit`.
    Faulty scans, a bare belt and repeats are passed over.

    \b
    nirstream select harvest.csv --count 30 > for_the_lab.csv
    """
    from nirstream.calibration.selection.from_table import select_from
    from nirstream.formats.csv_out import write_table_csv
    from nirstream.formats.model_file import load_model

    model = load_model(model_file) if model_file else None
    table = reading.read(data, axis=model.target.whole if model else None)
    chosen = select_from(table, count, model, group)
    print_notes(chosen.notes)
    write_table_csv(csv_stdout(), chosen)
