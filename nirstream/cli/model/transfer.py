from __future__ import annotations

import shlex
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from nirstream.cli.data_options import (
    EXISTING,
    EXISTING_FILE,
    NEW_FILE,
    QUANTITY,
    Reading,
    check_outputs,
    reading_options,
)
from nirstream.cli.model_output import without_data_option, write_model
from nirstream.cli.printing import print_json, print_notes, print_table, say

if TYPE_CHECKING:
    from nirstream.calibration.transfer.moving import Transfer
    from nirstream.model.model import Model
    from nirstream.model.quantity import Quantity

_table_option = partial(click.option, type=EXISTING, multiple=True, metavar="TABLE")


@click.command(short_help="Move a model to another instrument, without lab values.")
@click.argument("model_file", type=EXISTING_FILE, metavar="MODEL")
@_table_option("--from", "before", required=True, help="Samples on the model's instrument.")
@_table_option("--to", "after", required=True, help="The same samples on the new one.")
@click.option("--output", "-o", type=NEW_FILE, required=True, help="The model file to write.")
@click.option(
    "--to-quantity", type=QUANTITY, metavar="NAME", help="If --to holds another quantity."
)
@_table_option("--data", help="The calibration data, if MODEL does not hold them.")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@without_data_option
@reading_options(references=False)
def command(
    model_file: Path,
    before: tuple[Path, ...],
    after: tuple[Path, ...],
    output: Path,
    to_quantity: Quantity | None,
    data: tuple[Path, ...],
    as_json: bool,
    without_data: bool,
    reading: Reading,
) -> None:
    """Write MODEL anew for another instrument, or for its own after a service.

    It takes 5 samples, or better 10, that were measured on both. Rows are matched by id, and the
    axes may differ. `nirstream select` finds samples that span the product.

    \b
    nirstream model transfer fat.json --from old.csv --to new.csv -o fat-new.json
    """
    from nirstream.calibration.from_table import set_for
    from nirstream.calibration.original_data import find_original
    from nirstream.calibration.transfer.moving import transfer
    from nirstream.calibration.transfer.shared import match
    from nirstream.formats.model_file import load_model

    check_outputs([output], [model_file, *before, *after, *data])
    model = load_model(model_file)
    shared = match(
        model,
        reading.read(before, axis=model.target.whole),
        reading._replace(quantity=to_quantity or reading.quantity).read(after),
    )
    original = None
    if data:
        table = reading._replace(rows=(), sheet=None).read(data, model.names, model.target.whole)
        original = set_for(model, table)
    elif not model.provenance.kept:
        original = find_original(model, [Path.cwd(), model_file.parent], None)
    outcome = transfer(model, shared, original)
    print_notes(outcome.notes)
    written = write_model(outcome.model, output, without_data)
    if as_json:
        print_json(_document(outcome))
        return
    _print(model, outcome)
    say(f"\n{written}")
    if len(outcome.model.provenance.no_good) < len(model.names):
        changed = " --allow-change" if outcome.other_axis else ""
        say("\nIt is unconfirmed until lab values agree. On a line that runs the old model:\n")
        say(f"  nirstream model activate {shlex.quote(str(output))}{changed} --why REASON")


def _print(old: Model, outcome: Transfer) -> None:
    from nirstream.model.figures import padded_figure
    from nirstream.reports.description import title

    say(f"Model {old.id}, moved on {outcome.samples} shared samples\n")
    rows = [
        [
            title(new),
            *map(padded_figure, (was.error, outcome.gaps[new.name], new.error, new.interval)),
        ]
        for was, new in zip(old.analytes, outcome.model.analytes, strict=True)
    ]
    print_table(
        [["Analyte", "Error before", "Gap to the old model", "Error", "95% interval"], *rows]
    )
    for name, fault in outcome.faults.items():
        say(f"\nThis model is no good for {name}: {fault}.")


def _document(outcome: Transfer) -> dict[str, object]:
    return {
        "model": outcome.model.id,
        "parent": outcome.model.provenance.parent,
        "samples": outcome.samples,
        "analytes": {
            analyte.name: {
                "gap": outcome.gaps[analyte.name],
                "error": analyte.error,
                "interval": analyte.interval,
                "fault": outcome.faults.get(analyte.name),
            }
            for analyte in outcome.model.analytes
        },
    }
