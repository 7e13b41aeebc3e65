from pathlib import Path

import click

from nirstream.cli.data_options import EXISTING, Reading, reading_options
from nirstream.cli.printing import csv_stdout, print_notes


@click.command(short_help="Write any supported files as one clean CSV table.")
@click.argument("files", nargs=-1, required=True, type=EXISTING, metavar="FILE...")
@click.option("--absorbance", is_flag=True, help="Convert reflectance to absorbance.")
@reading_options(references=True)
def command(files: tuple[Path, ...], absorbance: bool, reading: Reading) -> None:
    """Write tables, workbooks and instruments' files, or folders of them, as one CSV table.

    It has one row a spectrum: the id, the other columns, then the channels.
    """
    from dataclasses import replace

    from nirstream.errors import InputError
    from nirstream.formats.csv_out import write_table_csv
    from nirstream.model.quantity import to_absorbance

    table = reading.read(files)
    spectra = table.spectra
    if absorbance:
        if table.quantity is None:
            raise InputError(f"{table.source} does not state its quantity. Give --quantity")
        spectra = to_absorbance(spectra, table.quantity)
    elif table.quantity not in (None, "absorbance"):
        print_notes([f"the values are not absorbance. Read them with --quantity {table.quantity}"])
    write_table_csv(csv_stdout(), replace(table, spectra=spectra))
