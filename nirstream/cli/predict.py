from pathlib import Path

import click

from nirstream.cli.data_options import EXISTING, EXISTING_FILE, Reading, reading_options
from nirstream.cli.printing import csv_stdout, print_notes


@click.command(short_help="Score spectra from files, as CSV.")
@click.argument("model_file", type=EXISTING_FILE, metavar="MODEL")
@click.argument("data", nargs=-1, required=True, type=EXISTING)
@reading_options(references=False)
def command(model_file: Path, data: tuple[Path, ...], reading: Reading) -> None:
    """Score the spectra in DATA with MODEL, and write one CSV row for each.

    The columns are id, each analyte and status; then each analyte's 95% interval, the analytes
    outside their calibrated range, T2 and Q. The status is ok, outlier (unlike the calibration's
    spectra) or rejected (flat or incomplete, so without values).
    """
    import numpy as np

    from nirstream.formats.csv_out import write_csv
    from nirstream.formats.model_file import load_model

    model = load_model(model_file)
    table = reading.read(data, axis=model.positions)
    scores = model.score(table.spectra, table.quantity)
    status = np.where(scores.usable, np.where(scores.outlier, "outlier", "ok"), "rejected")
    bounds, outside = {}, [""] * len(table)
    for analyte, values in zip(model.analytes, scores.values.T, strict=True):
        bounds[f"{analyte.name}_low"] = (values - analyte.interval).tolist()
        bounds[f"{analyte.name}_high"] = (values + analyte.interval).tolist()
        for row in np.flatnonzero((values < analyte.low) | (values > analyte.high)).tolist():
            outside[row] = f"{outside[row]} {analyte.name}".lstrip()
    columns = [table.ids, *scores.values.T.tolist(), status.tolist(), *bounds.values(), outside]
    write_csv(
        csv_stdout(),
        ["id", *model.names, "status", *bounds, "out_of_range", "t2", "q"],
        zip(*columns, scores.t2.tolist(), scores.q.tolist(), strict=True),
    )
    counts = {"rejected": (~scores.usable).sum(), "outliers": scores.outlier.sum()}
    print_notes(f"{kind}: {n:,} of {len(table):,} spectra" for kind, n in counts.items() if n)
