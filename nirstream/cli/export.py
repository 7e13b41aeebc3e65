from pathlib import Path

import click

from nirstream.cli.line_options import config_option, period_options, read_period
from nirstream.cli.printing import csv_stdout


@click.command()
@click.argument(
    "what",
    type=click.Choice(
        ["results", "pairs", "alarms", "lab", "summaries", "batches", "audit", "refusals"]
    ),
)
@config_option
@click.option("--line", help="Only this line.")
@period_options
def command(
    what: str, config_path: Path, line: str | None, since: str | None, until: str | None
) -> None:
    """Write stored records as CSV to standard output.

    \b
    results    one row a spectrum, with each analyte's value, health, interval and reason
    pairs      lab values that count, with their predictions
    alarms     every change of an alarm
    lab        every lab value, and why it has not paired if so
    summaries  each minute's count, mean, lowest and highest, and how many were usable
    batches    each batch's and shift's mean, SD, least, most and usable share
    audit      who changed what, when and why
    refusals   lab, sample and state messages that could not be used
    """
    from nirstream.config.loading import load_config
    from nirstream.formats.csv_out import write_csv
    from nirstream.store.database import reading
    from nirstream.store.exports import Selection, export
    from nirstream.store.lines import line_state

    config = load_config(config_path)
    with reading(config.state_dir) as db:
        if line and not line_state(db, line):  # a line that is no longer configured has records too
            config.line(line)
        zone = config.lines[line].time_zone if line in config.lines else None
        selection = Selection(line, *read_period(since, until, zone))
        write_csv(csv_stdout(), *export(db, what, selection))
