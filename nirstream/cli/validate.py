from pathlib import Path

import click

from nirstream.cli.data_options import (
    EXISTING,
    EXISTING_FILE,
    NEW_FILE,
    Reading,
    check_outputs,
    reading_options,
)
from nirstream.cli.printing import command_line, print_json, print_notes, print_table, say


@click.command(short_help="Compare a model's predictions with reference values.")
@click.argument("model_file", type=EXISTING_FILE, metavar="MODEL")
@click.argument("data", nargs=-1, required=True, type=EXISTING)
@click.option("--report", type=NEW_FILE, help="Write a printable HTML report.")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@click.option("--strict", is_flag=True, help="Exit with status 3 unless every test is passed.")
@reading_options(references=True)
def command(
    model_file: Path,
    data: tuple[Path, ...],
    report: Path | None,
    as_json: bool,
    strict: bool,
    reading: Reading,
) -> None:
    """Test MODEL on spectra that it has not seen: RMSEP, bias, SEP, slope and RPD.

    DATA has a column of reference values for each analyte to test, or joins to --reference.
    """
    from nirstream.calibration.from_table import set_for
    from nirstream.calibration.original_data import find_unrecorded
    from nirstream.calibration.validation.validate import validate
    from nirstream.formats.model_file import load_model
    from nirstream.reports.description import title
    from nirstream.reports.validation import check_table, tested_on, validation_figures

    check_outputs([report], [model_file, *data, reading.reference])
    model = load_model(model_file)
    table = reading.read(data, model.names, model.target.whole)
    original = find_unrecorded(model, table, [Path.cwd(), model_file.parent, data[0].parent])
    validation = validate(model, set_for(model, table), original)
    digest = validation.data.sha256()
    print_notes(validation.notes)
    if report:
        from nirstream.reports.validation_page import validation_page

        page = validation_page(validation, command_line(), table.notes)
        report.write_text(page, encoding="utf-8")
    if as_json:
        analytes = {each.analyte.name: validation_figures(each) for each in validation.analytes}
        print_json({"model": model.id, "data_sha256": digest, "analytes": analytes})
    else:
        for each in validation.analytes:
            say(f"{title(each.analyte)}: {tested_on(each)}")
            print_table(check_table(each), text_columns=(0, 2, 3))
            say(f"  {each.conclusion}\n")
        say(f"The validation data's SHA-256 is {digest}")
        if report:
            say(f"Wrote the report to {report}")
    if strict and not all(each.passed for each in validation.analytes):
        raise click.exceptions.Exit(3)
