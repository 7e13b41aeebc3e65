"""Test error after `model transfer`, over that of PLS tuned on the new instrument's own train rows.

python -m benchmarks.transfer [--draws 6] [--samples 10] [--swaps real|to_m5|made_up]

Each draw takes its shared samples from the train rows, at random. Figures are geometric means over
the draws and analytes of a swap, and then over swaps. PDS is piecewise direct standardisation, in
front of PLS tuned on the old instrument.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d
from scipy.stats import gmean

from benchmarks.baseline import tuned_pls
from benchmarks.datasets import BENCHMARK, CORN, split
from nirstream.calibration.fit import calibrate
from nirstream.calibration.inputs import FitOptions
from nirstream.calibration.transfer.moving import transfer
from nirstream.calibration.transfer.shared import match
from nirstream.formats.table import Table
from nirstream.model.statistics import compare

SWAPS = {
    "real": [
        ("corn_m5", "corn_mp5"),
        ("corn_m5", "corn_mp6"),
        ("corn_mp5", "corn_mp6"),
        ("corn_mp6", "corn_mp5"),
        ("tablets_1", "tablets_2"),
        ("tablets_2", "tablets_1"),
    ],
    # A few channels of m5 give the reference values almost exactly, which no other can teach.
    "to_m5": [("corn_mp5", "corn_m5"), ("corn_mp6", "corn_m5")],
    "made_up": [(name, "coarser") for name in ("tecator", "gasoline", "mash", "soil", "cassava")],
}
SHUFFLES = 5


def coarser(data, seed):
    """On a made-up instrument with fewer channels, and a shift, blur, gain, baseline and noise."""
    rng, (rows, channels) = np.random.default_rng(seed), data.spectra.shape
    at = np.linspace(0.04 * channels, 0.97 * channels, int(0.6 * channels))
    position, size = at / channels, data.spectra.std(axis=1).mean()
    blurred = gaussian_filter1d(data.spectra, 1.5, mode="nearest")
    spectra = CubicSpline(np.arange(channels), blurred, axis=1)(at + 0.3 + 0.7 * position)
    spectra = spectra * (1 + 0.1 * np.sin(5 * position)) + 0.1 * size * np.cos(7 * position)
    spectra *= rng.normal(1, 0.01, (rows, 1))
    spectra += size * (rng.normal(0, 0.02, (rows, 1)) + rng.normal(0, 3e-4, spectra.shape))
    return replace(data, axis=np.interp(at, np.arange(channels), data.axis), spectra=spectra)


def pds(old, new, half_window, components):
    """From new spectra to old: each channel by principal component regression on its neighbours."""
    old_mean, new_mean = old.mean(axis=0), new.mean(axis=0)
    middles = np.arange(old.shape[1]).clip(half_window, old.shape[1] - 1 - half_window)
    windows = middles[:, None] + np.arange(-half_window, half_window + 1)
    u, s, vt = np.linalg.svd((new - new_mean)[:, windows].swapaxes(0, 1), full_matrices=False)
    along = np.einsum("cnk,nc->ck", u, old - old_mean)[:, :components] / s[:, :components]
    weights = np.einsum("ck,ckw->cw", along, vt[:, :components])
    return lambda spectra: old_mean + ((spectra - new_mean)[:, windows] * weights).sum(axis=2)


def tuned_pds(pls, old, new):
    """With the window and components that best give the old predictions of left-out samples."""

    def press(setting):
        maps = (pds(np.delete(old, i, 0), np.delete(new, i, 0), *setting) for i in range(len(old)))
        mapped = np.vstack([to_old(new[[i]]) for i, to_old in enumerate(maps)])
        return np.square(pls(mapped) - pls(old)).sum()

    return pds(old, new, *min(product((1, 3, 7), (1, 2, 3)), key=press))


@cache
def fitted(name, analyte):
    train, _ = split(name, analyte)
    return calibrate(train, FitOptions(compare=False)).model, tuned_pls(train)


@cache
def target(old, new, analyte):
    """The new instrument's train and test sets, and the error of PLS tuned on that train set."""
    if new == "coarser":
        train, test = (coarser(part, seed) for seed, part in enumerate(split(old, analyte)))
    else:
        train, test = split(new, analyte)
    predictions = (tuned_pls(train, seed)(test.spectra) for seed in range(SHUFFLES))
    return train, test, gmean([compare(test.references[analyte], p).rmse for p in predictions])


def table_of(data, rows):
    ids = [f"s{row}" for row in rows]
    return Table(source="shared", ids=ids, axis=data.axis, spectra=data.spectra[rows], rows=rows)


def measure(old, new, analyte, samples, seed):
    """Figures by their column in the table."""
    (model, pls), (train, _) = fitted(old, analyte), split(old, analyte)
    again, test, baseline = target(old, new, analyte)
    lab = test.references[analyte]
    rng = np.random.default_rng([seed, *analyte.encode()])
    rows = rng.choice(len(train.ids), samples, replace=False)
    shared, figures = match(model, table_of(train, rows), table_of(again, rows)), {}
    for kind, source in {"with data": model, "without": model.with_data(None)}.items():
        moved = transfer(source, shared).model
        (stated,), scores = moved.analytes, moved.score(test.spectra)
        misses = np.abs(lab - scores.values[:, 0])
        error = np.sqrt(np.square(misses).mean())
        figures[f"Error, {kind}"] = error / baseline
        figures[f"Stated / true, {kind}"] = stated.error / error
        figures[f"% within 0.75 to 1.5, {kind}"] = 100 * (0.75 <= stated.error / error <= 1.5)
        figures[f"% covered, {kind}"] = 100 * np.mean(
            misses <= stated.interval * scores.widening[:, 0]
        )
        figures[f"% flagged, {kind}"] = 100 * scores.outlier.mean()
    if new != "coarser":
        to_old = tuned_pds(pls, train.spectra[rows], again.spectra[rows])
        figures["PDS"] = compare(lab, pls(to_old(test.spectra))).rmse / baseline
        figures["Unmoved"] = compare(lab, model.predict(test.spectra)[:, 0]).rmse / baseline
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--draws", type=int, default=6)
    parser.add_argument("--samples", type=int, default=10)
    parser.add_argument("--swaps", choices=SWAPS, default="real")
    args = parser.parse_args()

    table = defaultdict(lambda: defaultdict(list))
    for old, new in SWAPS[args.swaps]:
        analytes = CORN if "corn" in old else BENCHMARK.get(old, ("assay",))[:1]
        for analyte, seed in product(analytes, range(args.draws)):
            for row, value in measure(old, new, analyte, args.samples, seed).items():
                table[row][f"{old} to {new}"].append(value)
    swaps = list(table["Error, without"])
    print("| |", " | ".join(swaps), "| all |\n|---|" + "---|" * (len(swaps) + 1))
    for row, values in table.items():
        mean, digits = (np.mean, 0) if row.startswith("%") else (gmean, 2)
        means = [mean(values[swap]) for swap in swaps]
        print(f"| {row} |", " | ".join(f"{m:.{digits}f}" for m in (*means, mean(means))), "|")


if __name__ == "__main__":
    main()
