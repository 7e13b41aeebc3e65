"""RMSEP after an instrument swap and 10 lab values, beside tuned PLS with a bias correction.

python -m benchmarks.recalibration [DRAWS]

Models are fitted on the first instrument's train rows. Each draw takes its pairs from the second
instrument's test rows, and is judged on the rest of them. Figures are medians over the draws.
"""

import sys
from collections import Counter

import numpy as np

from benchmarks.baseline import tuned_pls
from benchmarks.datasets import CORN, split
from nirstream.calibration.fit import calibrate
from nirstream.calibration.inputs import FitOptions
from nirstream.calibration.repair.recalibration import recalibrate
from nirstream.model.statistics import compare

PAIRS = 10
SWAPS = [
    *(("corn_m5", ("corn_mp5", "corn_mp6"), analyte) for analyte in CORN),
    ("tablets_1", ("tablets_2",), "assay"),
]


def draw(model, pls, train, test, seed):
    """The remedy; RMSEP unrepaired, of PLS, and repaired without and with the original data;
    the error that the last states, and its share of outliers."""
    ((analyte, lab),) = test.references.items()
    paired = np.random.default_rng(seed).permutation(len(lab)) < PAIRS
    pairs = test.spectra[paired], {analyte: lab[paired]}
    plain = recalibrate(model, *pairs).candidate or model
    full = recalibrate(model, *pairs, original=train)
    repaired, rest = full.candidate or model, test.spectra[~paired]
    bias = compare(lab[paired], pls(test.spectra[paired])).bias
    predictions = [
        model.predict(rest)[:, 0],
        pls(rest) + bias,
        plain.predict(rest)[:, 0],
        repaired.predict(rest)[:, 0],
    ]
    errors = [compare(lab[~paired], predicted).rmse for predicted in predictions]
    outliers = repaired.score(rest).outlier.mean()
    return full.repairs[0].remedy, [*errors, repaired.analytes[0].error, outliers]


def main():
    draws = int(sys.argv[1]) if sys.argv[1:] else 20
    print(
        "| Swap | Unrepaired | PLS + bias | Repaired, pairs alone | Repaired, with the original "
        "data | Its stated error | Its outliers | Remedies |\n|---|---|---|---|---|---|---|---|"
    )
    for old, news, analyte in SWAPS:
        train, _ = split(old, analyte)
        model, pls = calibrate(train, FitOptions(compare=False)).model, tuned_pls(train)
        for new in news:
            _, test = split(new, analyte)
            remedies, figures = zip(
                *(draw(model, pls, train, test, seed) for seed in range(draws)), strict=True
            )
            *errors, outliers = np.median(figures, axis=0)
            cells = [f"{error:.3g}" for error in errors] + [f"{outliers:.0%}"]
            cells.append(", ".join(f"{r} {n}" for r, n in Counter(remedies).most_common()))
            print(f"| {analyte}, {old} to {new} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
