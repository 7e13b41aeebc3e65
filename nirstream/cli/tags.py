from pathlib import Path

import click

from nirstream.cli.line_options import config_option
from nirstream.cli.printing import csv_stdout, print_notes


@click.command(short_help="Print the Modbus and OPC UA addresses as CSV.")
@config_option
@click.option("--codes", is_flag=True, help="Print what the numbers in the tags stand for.")
def command(config_path: Path, codes: bool) -> None:
    """Print each tag's Modbus address, from 0, and its OPC UA node, as CSV.

    It works before the daemon's first start and while it runs. An address keeps its meaning for
    good.
    """
    from nirstream.config.setup import load_setup
    from nirstream.formats.csv_out import write_csv
    from nirstream.pipeline.stored_line import reserve_addresses
    from nirstream.service.plc.tag_map import CodeRow, TagRow, code_rows, tag_rows

    plan = reserve_addresses(load_setup(config_path))
    if codes:
        write_csv(csv_stdout(), CodeRow._fields, code_rows(plan.in_use))
    else:
        write_csv(csv_stdout(), TagRow._fields, tag_rows(plan.addresses, plan.in_use))
    if not plan.stored:
        print_notes(["some addresses are new. Reload or start the daemon before any other change"])
