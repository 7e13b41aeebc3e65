from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from nirstream.cli.data_options import (
    EXISTING,
    EXISTING_FILE,
    NEW_FILE,
    Reading,
    check_outputs,
    reading_options,
)
from nirstream.cli.model_output import without_data_option, write_model
from nirstream.cli.pretreatment_options import Span, Steps, pretreatment_options
from nirstream.cli.printing import print_notes, print_table, say
from nirstream.errors import InputError

if TYPE_CHECKING:
    from nirstream.formats.table import Table


@click.command(short_help="Make a model of a linear calibration from other software.")
@click.argument("coefficients", type=EXISTING_FILE)
@click.option("--target", "-t", required=True, metavar="NAME", help="The analyte's name.")
@click.option("--output", "-o", type=NEW_FILE, required=True, help="The model file to write.")
@click.option("--intercept", type=float, help="Unless COEFFICIENTS has one by that name.")
@click.option(
    "--validate",
    "validation",
    type=EXISTING,
    multiple=True,
    metavar="DATA",
    help="Unseen spectra with reference values. They give the error, range and screening.",
)
@click.option("--error", type=float, metavar="RMSEP", help="The calibration's known error.")
@click.option("--error-samples", default=20, show_default=True, help="The samples behind it.")
@click.option("--value-range", type=Span(), help="The calibrated range of the analyte.")
@click.option("--unit", default="", help="The analyte's unit.")
@click.option("--axis-unit", type=click.Choice(["nm", "cm-1"]), help="If the file does not say.")
@click.option("--msc-reference", type=EXISTING, help="Spectra whose mean is MSC's reference.")
@click.option("--per-axis-unit", is_flag=True, help="Derivatives are per nm or cm-1, not channel.")
@without_data_option
@pretreatment_options
@reading_options(references=True)
def command(
    coefficients: Path,
    target: str,
    output: Path,
    intercept: float | None,
    validation: tuple[Path, ...],
    error: float | None,
    error_samples: int,
    value_range: tuple[float, float] | None,
    unit: str,
    axis_unit: str | None,
    msc_reference: Path | None,
    per_axis_unit: bool,
    without_data: bool,
    steps: Steps,
    reading: Reading,
) -> None:
    """Import prediction = intercept + coefficients . pretreated absorbance, to monitor it.

    COEFFICIENTS is a table with the columns wavelength (or wavenumber) and coefficient, for
    every channel of the instrument. Give --validate, or --error and --value-range.

    \b
    nirstream model import b.csv -t fat --intercept 18.2 --scatter snv \\
        --validate check.csv -o fat.json
    """
    from nirstream.calibration.from_table import calibration_set
    from nirstream.calibration.importing import import_linear
    from nirstream.calibration.validation.validate import validate
    from nirstream.model.figures import padded_figure
    from nirstream.model.quantity import to_absorbance
    from nirstream.reports import description

    check_outputs([output], [coefficients, *validation, reading.reference, msc_reference])
    if not validation and (error is None or value_range is None):
        raise InputError("give --validate DATA, or both --error and --value-range")
    if (steps.scatter == "msc") != (msc_reference is not None):
        raise InputError("--scatter msc and --msc-reference go together")
    vector = _coefficients(coefficients, target)
    pretreatment = steps.pretreatment(by_channel=not per_axis_unit)
    if msc_reference:
        plain = Reading((), None, None, reading.quantity, reading.resample)
        reference = plain.read([msc_reference], axis=vector.target)
        absorbance = to_absorbance(reference.spectra, reference.quantity or "absorbance")
        pretreatment = pretreatment.learn(absorbance, vector.axis)
    table = reading.read(validation, [target], vector.target) if validation else None
    checked = calibration_set(table, [target]) if table else None
    model = import_linear(
        target,
        vector.axis,
        vector.spectra[0],
        _intercept(vector) if intercept is None else intercept,
        pretreatment=pretreatment,
        validation=checked,
        error=error,
        error_samples=error_samples,
        value_range=value_range,
        unit=unit,
        axis_unit=axis_unit or vector.axis_unit,
        quantity=(table.quantity if table else reading.quantity) or "absorbance",
    )
    say(description.title(model.analytes[0]))
    print_table(description.analyte_facts(model, model.analytes[0]), text_columns=(0, 1))
    if checked:
        agreement = validate(model, checked).analytes[0].agreement
        figures = (("RMSEP", agreement.rmse), ("bias", agreement.bias), ("R2", agreement.r2))
        say("  Validation: " + ", ".join(f"{k} {padded_figure(v)}" for k, v in figures))
    else:
        print_notes(["without --validate nothing was checked, and outliers cannot be flagged"])
    if model.provenance.no_good:
        say(f"  This model is no good for {model.provenance.notes[-1]}.")
    say(f"\n{write_model(model, output, without_data)}")


def _coefficients(path: Path, target: str) -> Table:
    """The table's one vector, or the one named after the target."""
    from nirstream.formats.table import read_table
    from nirstream.formats.tables.record import name_key, some

    table = read_table(path)
    print_notes(table.notes)
    if len(table) == 1:
        return table
    named = [row for row, name in enumerate(table.ids) if name_key(name) == name_key(target)]
    if len(named) != 1:
        raise InputError(f"{path}: expected one vector for {target}, but found {some(table.ids)}")
    return table.take(named)


def _intercept(vector: Table) -> float:
    for name in ("intercept", "(intercept)", "b0"):
        if vector.find(name):
            return float(vector.numbers(name)[0])
    raise InputError(f"{vector.source} has no intercept. Give --intercept")
