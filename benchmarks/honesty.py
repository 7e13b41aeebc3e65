"""Whether results that are `ok` lie inside their intervals, on sound spectra and under faults.

python -m benchmarks.honesty [--seeds 0 1 2] [--others] [--method aen]

A silent error is a result that is neither an outlier nor unsure, while the reference value lies
outside its own interval. Each fault grows from next to nothing to gross, and counts at its worst.
"""

import argparse
from collections import defaultdict
from itertools import product

import numpy as np

from benchmarks.datasets import BENCHMARK, OTHERS, analytes, split
from benchmarks.disturbed import FAULTS, OTHER_FAULTS
from nirstream.calibration.fit import calibrate
from nirstream.calibration.inputs import FitOptions
from nirstream.model.quantity import to_absorbance
from nirstream.model.statistics import compare

SIZES = np.geomspace(3e-4, 1, 20)

# The sets whose test rows are like their train rows, and so count as sound.
SOUND = ("tecator", "tablets_1", "diesel", "gasoline", "mash", "soil", "cane", "tablets_kvl")


def judged(model, spectra, lab):
    """Which results are ok, which of all miss their interval, and each one's half width."""
    scores = model.score(spectra, "absorbance")
    reach = scores.widening[:, 0] * model.analytes[0].interval
    return scores.usable & ~scores.outlier, np.abs(lab - scores.values[:, 0]) > reach, reach


def worst_silent(model, spectra, lab, kinds):
    """The mean over the kinds of fault, and within each over its shapes."""

    def silent(fault, size):
        ok, missed, _ = judged(model, fault(spectra, size), lab)
        return np.mean(ok & missed)

    return np.mean(
        [
            np.mean([max(silent(f, size) for size in SIZES) for f in shapes])
            for shapes in kinds.values()
        ]
    )


def measure(name, analyte, seed, method):
    """Figures by their row in the table, and whether each ok result's interval holds the truth."""
    train, test = split(name, analyte, seed)
    model = calibrate(train, FitOptions(method=method, compare=False)).model
    spectra, lab = to_absorbance(test.spectra, test.quantity), test.references[analyte]
    ok, missed, reach = judged(model, spectra, lab)
    rmsep = compare(lab, model.predict(test.spectra)[:, 0]).rmse
    figures = {
        "Silent errors at the worst size (%)": 100 * worst_silent(model, spectra, lab, FAULTS),
        "The same for other faults (%)": 100 * worst_silent(model, spectra, lab, OTHER_FAULTS),
        "Test spectra flagged (%)": 100 * np.mean(~ok),
        "Median half width / RMSEP": np.median(reach) / rmsep,
    }
    return figures, ~missed[ok]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--others", action="store_true", help="the sets outside the benchmark")
    parser.add_argument("--method", default="auto")
    args = parser.parse_args()
    sets = OTHERS if args.others else BENCHMARK

    table, covered = defaultdict(lambda: defaultdict(list)), defaultdict(list)
    for (name, analyte), seed in product(analytes(sets), args.seeds):
        figures, inside = measure(name, analyte, seed, args.method)
        covered[name].extend(inside)
        for row, value in figures.items():
            table[row][name].append(value)

    groups = {name: [name] for name in sets} | {"all": list(sets)}
    if not args.others:
        groups["the sound eight"] = SOUND
    print("| |", " | ".join(groups), "|\n|---|" + "---|" * len(groups))
    for row, values in table.items():
        means = [np.mean([np.mean(values[name]) for name in names]) for names in groups.values()]
        print(f"| {row} |", " | ".join(f"{mean:.3g}" for mean in means), "|")
    pooled = [[each for name in names for each in covered[name]] for names in groups.values()]
    cells = [
        f"{100 * np.mean(inside):.1f} of {len(inside)}" if inside else "-" for inside in pooled
    ]
    print("| Coverage among ok results (%) |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
