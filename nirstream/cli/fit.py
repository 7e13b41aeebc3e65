from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from nirstream.cli.data_options import (
    EXISTING,
    NEW_FILE,
    Reading,
    check_outputs,
    reading_options,
)
from nirstream.cli.model_output import without_data_option, write_model
from nirstream.cli.pretreatment_options import Steps, pretreatment_options
from nirstream.cli.printing import (
    command_line,
    print_json,
    print_notes,
    print_table,
    progress_bar,
    say,
)
from nirstream.errors import InputError

if TYPE_CHECKING:
    from nirstream.formats.table import Table
    from nirstream.model.provenance import Method
    from nirstream.reports.calibration import AnalyteSummary


@click.command(short_help="Make a calibration from spectra and reference values.")
@click.argument("data", nargs=-1, required=True, type=EXISTING)
@click.option(
    "--target",
    "-t",
    "targets",
    multiple=True,
    required=True,
    metavar="NAME",
    help="A column of reference values. Repeat for more analytes.",
)
@click.option("--output", "-o", type=NEW_FILE, required=True, help="The model file to write.")
@click.option(
    "--method",
    type=click.Choice(["auto", "aen", "en", "pls"], case_sensitive=False),
    default="auto",
    show_default=True,
    help="auto is the most accurate sparse model.",
)
@click.option("--group", metavar="COLUMN", help="Rows that share its value stay in one fold.")
@click.option(
    "--batch",
    metavar="COLUMN",
    help="Validate across it, or across none.  [default: a season, batch or time column]",
)
@click.option("--test", type=EXISTING, multiple=True, metavar="DATA", help="A test set.")
@click.option(
    "--test-rows",
    multiple=True,
    metavar="COLUMN=VALUE",
    help="The rows to test on and not fit, such as split=test.",
)
@click.option("--report", type=NEW_FILE, help="Write a printable HTML report.")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@click.option("--unit", "units", multiple=True, metavar="[NAME=]UNIT", help="Such as % or fat=%.")
@click.option("--axis-unit", type=click.Choice(["nm", "cm-1"]), help="If the file does not say.")
@click.option("--max-channels", type=int, metavar="N", help="The most that an analyte may use.")
@click.option("--linear", is_flag=True, help="No curve and no head: only coefficients.")
@click.option("--seed", default=0, metavar="N", help="Shuffles the folds.")
@click.option("--jobs", "-j", default=1, metavar="N", help="Parallel jobs; -1 is one a core.")
@without_data_option
@pretreatment_options
@reading_options(references=True)
def command(
    data: tuple[Path, ...],
    targets: tuple[str, ...],
    output: Path,
    method: Method,
    group: str | None,
    batch: str | None,
    test: tuple[Path, ...],
    test_rows: tuple[str, ...],
    report: Path | None,
    as_json: bool,
    units: tuple[str, ...],
    axis_unit: str | None,
    max_channels: int | None,
    linear: bool,
    seed: int,
    jobs: int,
    without_data: bool,
    steps: Steps,
    reading: Reading,
) -> None:
    """Calibrate on DATA: tables, workbooks, instrument files or folders of them.

    The pretreatment is searched, unless --scatter, --detrend or --savgol fixes it.

    \b
    nirstream fit meat.csv --target fat -o fat.json --report fat.html
    nirstream fit scans/ --reference lab.xlsx --target oil -o oil.json
    """
    check_outputs([output, report], [*data, *test, reading.reference])
    if len({name.casefold() for name in targets}) < len(targets):
        raise InputError("a --target is given twice")
    table, test_table = _read(reading, data, targets, test, test_rows)

    from nirstream.calibration.batches import batches_from, find_batches
    from nirstream.calibration.fit import calibrate
    from nirstream.calibration.from_table import analytes_with_values, calibration_set, doubts
    from nirstream.calibration.inputs import FitOptions
    from nirstream.reports.calibration import summarise

    options = FitOptions(
        method=method,
        max_channels=max_channels,
        linear=linear,
        pretreatment=steps.pretreatment() if steps.stated else None,
        ranges=steps.ranges,
        jobs=jobs,
        seed=seed,
        paths=report is not None,
    )
    batches = None
    if batch != "none":
        batches = batches_from(table, batch) if batch else find_batches(table, targets)
    samples = calibration_set(
        table,
        targets,
        group=group,
        batches=batches,
        units=_parse_units(units, targets),
        axis_unit=axis_unit,
    )
    unseen = None
    if test_table:
        stated = replace(test_table, quantity=test_table.quantity or samples.quantity)
        unseen = calibration_set(stated, analytes_with_values(stated, targets))
    warnings = doubts(samples, table, test_table, group)
    print_notes(warnings)
    with progress_bar("Fitting") as progress:
        calibration = calibrate(samples, options, progress, unseen)
    summary = summarise(samples, calibration)
    written = write_model(calibration.model, output, without_data)
    print_notes(summary.notes)
    if report:
        from nirstream.reports.calibration_page import calibration_page

        notes = [*table.notes, *(test_table.notes if test_table else ()), *warnings]
        report.write_text(calibration_page(summary, command_line(), notes), encoding="utf-8")
    if as_json:
        analytes = {each.fit.name: each.figures() for each in summary.analytes}
        print_json({"model": calibration.model.id, "analytes": analytes})
        print_notes(f"{a.fit.name}: {a.conclusion}" for a in summary.analytes if a.fault)
        print_notes(written.splitlines()[1:])
        return
    for each in summary.analytes:
        _print_analyte(each)
    say(written)
    if report:
        say(f"Wrote the report to {report}")


def _read(
    reading: Reading,
    data: Sequence[Path],
    targets: Sequence[str],
    test: Sequence[Path],
    test_rows: Sequence[str],
) -> tuple[Table, Table | None]:
    """The calibration's rows and the test's."""
    from nirstream.formats.tables.selection import select_rows

    if test or not test_rows:
        table = reading.read(data, targets)
        if not test:
            return table, None
        test_table = reading._replace(rows=test_rows).read(test, targets, table.target)
    else:
        whole = reading._replace(rows=()).read(data, targets)
        tested = select_rows(whole, test_rows)
        fitted = select_rows(whole, reading.rows) & ~tested
        if not fitted.any():
            raise InputError("--test-rows leaves no row to fit on")
        table, test_table = whole.take(fitted), whole.take(tested)
    return table, test_table


def _parse_units(options: Sequence[str], targets: Sequence[str]) -> dict[str, str]:
    """`%` is the unit of every target, and `fat=%` that of one."""
    from nirstream.formats.tables.record import name_key, some

    units: dict[str, str] = {}
    for option in sorted(options, key=lambda option: "=" in option):
        name, _, unit = option.rpartition("=")
        named = [target for target in targets if name_key(name) in ("", name_key(target))]
        if not named:
            raise InputError(f"--unit {option}: the targets are {some(targets)}")
        units |= dict.fromkeys(named, unit)
    return units


def _print_analyte(summary: AnalyteSummary) -> None:
    fit = summary.fit
    say(f"{summary.title}: {summary.counts}")
    print_table(summary.table())
    say(f"  {summary.legend}\n  Settings: {fit.chosen.settings}")
    for sample in fit.distrusted:
        say(f"  Left out {sample.id}: {sample.reason}")
    say(f"  {summary.conclusion}\n")
