from pathlib import Path

import click

from nirstream.cli.line_options import config_option, period_options, read_period
from nirstream.cli.printing import csv_stdout, print_notes

_WITH_SPECTRA = "samples", "spectra"
_RECORDS = (
    "results",
    "pairs",
    "alarms",
    "lab",
    "summaries",
    "batches",
    "checks",
    "audit",
    "refusals",
)


@click.command()
@click.argument("what", type=click.Choice([*_WITH_SPECTRA, *_RECORDS]))
@config_option
@click.option("--line", help="Only this line.")
@period_options
@click.option("--product", help="Only this product's samples or spectra.")
@click.option("--scans", is_flag=True, help="A row for each scan of a sample, not their mean.")
def command(
    what: str,
    config_path: Path,
    line: str | None,
    since: str | None,
    until: str | None,
    product: str | None,
    scans: bool,
) -> None:
    """Write stored records as CSV to standard output.

    \b
    samples    a line's samples with their lab values and absorbance: a table for `fit`
    spectra    a line's raw spectra of product, as absorbance
    results    one row a spectrum, with each analyte's value, health, interval and reason
    pairs      lab values that count, with their predictions
    alarms     every change of an alarm
    lab        every lab value, and why it has not paired if so
    summaries  each minute's count, mean, lowest and highest, and how many were usable
    batches    each batch's and shift's mean, SD, least, most and usable share
    checks     each check on a standard, with the move that it implies for each analyte
    audit      who changed what, when and why
    refusals   lab, sample and state messages that could not be used
    """
    from nirstream.config.loading import load_config
    from nirstream.config.schema import LineConfig
    from nirstream.formats.csv_out import write_csv, write_spectra_csv
    from nirstream.store.database import reading
    from nirstream.store.exports import Selection, export
    from nirstream.store.lines import line_state

    if scans and what != "samples":
        raise click.UsageError("--scans is for samples")
    if product and what not in _WITH_SPECTRA:
        raise click.UsageError("--product is for samples and spectra")
    config = load_config(config_path)
    with reading(config.state_dir) as db:
        # A line that is no longer configured has records too.
        if not (line and line_state(db, line)) and (line or what in _WITH_SPECTRA):
            line = config.line(line)
        settings = config.lines.get(line or "") or LineConfig.model_construct()
        period = read_period(since, until, settings.time_zone)
        if not (line and what in _WITH_SPECTRA):
            write_csv(csv_stdout(), *export(db, what, Selection(line, *period)))
            return

        from nirstream.pipeline.spectra_export import ExportScope, LineSpectra

        stored = LineSpectra(db, line, settings, ExportScope(*period, product))
        table = stored.samples(single_scans=scans) if what == "samples" else stored.spectra()
        write_spectra_csv(csv_stdout(), table.header, table.axis, table.rows)
        print_notes(f"left out {count:,} {kind}" for kind, count in table.left_out.items())
