from itertools import compress
from pathlib import Path

import click

from nirstream.cli.data_options import EXISTING, EXISTING_FILE, Reading, reading_options
from nirstream.cli.printing import csv_stdout, print_notes

_NOISE_SPECTRA = 200


@click.command(short_help="Score spectra from files, as CSV.")
@click.argument("model_file", type=EXISTING_FILE, metavar="MODEL")
@click.argument("data", nargs=-1, required=True, type=EXISTING)
@reading_options(references=False)
def command(model_file: Path, data: tuple[Path, ...], reading: Reading) -> None:
    """Score the spectra in DATA with MODEL, and write one CSV row for each.

    The columns are id, each analyte and status; then each analyte's 95% interval, the analytes
    outside their calibrated range, T2, Q, and the analytes whose interval has grown too far. The
    status is ok, outlier (unlike the calibration's spectra) or rejected (flat or incomplete, so
    without values).
    """
    import numpy as np

    from nirstream.formats.csv_out import write_csv
    from nirstream.formats.model_file import load_model
    from nirstream.model.missing import score_with_gaps

    model = load_model(model_file)
    table = reading.read(data, axis=model.target)
    absorbance, scores = score_with_gaps(table.spectra, table.quantity, model)
    status = np.where(scores.usable, np.where(scores.outlier, "outlier", "ok"), "rejected")
    bounds = {}
    for column, analyte in enumerate(model.analytes):
        values, reach = scores.values[:, column], analyte.interval * scores.widening[:, column]
        bounds[f"{analyte.name}_low"] = (values - reach).tolist()
        bounds[f"{analyte.name}_high"] = (values + reach).tolist()
    lows, highs = np.transpose([(analyte.low, analyte.high) for analyte in model.analytes])
    outside, unsure = (
        [" ".join(compress(model.names, row)) for row in marks.tolist()]
        for marks in ((scores.values < lows) | (scores.values > highs), scores.unsure)
    )
    columns = [table.ids, *scores.values.T.tolist(), status.tolist(), *bounds.values(), outside]
    write_csv(
        csv_stdout(),
        ["id", *model.names, "status", *bounds, "out_of_range", "t2", "q", "unsure"],
        zip(*columns, scores.t2.tolist(), scores.q.tolist(), unsure, strict=True),
    )
    counts = {"rejected": (~scores.usable).sum(), "outliers": scores.outlier.sum()}
    print_notes(f"{kind}: {n:,} of {len(table):,} spectra" for kind, n in counts.items() if n)
    flagged = absorbance[np.flatnonzero(scores.outlier)[:_NOISE_SPECTRA]]
    if advice := model.noise_advice(flagged):
        print_notes([f"as for the outliers, {advice}"])
