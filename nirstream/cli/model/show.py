from pathlib import Path

import click

from nirstream.cli.data_options import EXISTING_FILE
from nirstream.cli.printing import csv_stdout, print_json, print_notes, print_table, say


@click.command(short_help="Describe a model file.")
@click.argument("model_file", type=EXISTING_FILE, metavar="MODEL")
@click.option("--json", "as_json", is_flag=True, help="Print the description as JSON.")
@click.option("--coefficients", is_flag=True, help="Print every term's coefficients as CSV.")
def command(model_file: Path, as_json: bool, coefficients: bool) -> None:
    """Describe MODEL: its origin and axis, and each analyte's range, error and channels."""
    from nirstream.formats.csv_out import write_csv
    from nirstream.formats.model_file import load_model
    from nirstream.reports import description

    model = load_model(model_file)
    if coefficients:
        print_notes(
            f"{analyte.name} also has a curve or a head, so these alone do not give its "
            "predictions. For that, fit with --linear"
            for analyte in model.analytes
            if analyte.curve or analyte.head
        )
        header = ["analyte", "term", "pretreatment", "channel", "coefficient"]
        write_csv(csv_stdout(), header, description.coefficient_rows(model))
    elif as_json:
        print_json(description.model_figures(model))
    else:
        say(str(model_file))
        print_table(description.model_facts(model), text_columns=(0, 1))
        for analyte in model.analytes:
            say(f"\n{description.title(analyte)}")
            print_table(description.analyte_facts(model, analyte), text_columns=(0, 1))
