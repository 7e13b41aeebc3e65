"""Test error of each method beside tuned PLS, with channels and wrong references.

python -m benchmarks.accuracy [--seeds 0 1 2] [--methods auto aen en] [--others] [--wrong]

Seed 0 is each set's own split, and the rest are random splits of the same sizes.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.stats import gmean

from benchmarks.baseline import tuned_pls
from benchmarks.datasets import BENCHMARK, OTHERS, analytes, split
from nirstream.calibration.fit import calibrate
from nirstream.calibration.inputs import FitOptions
from nirstream.model.statistics import compare

WRONG_SHARE, WRONG_BY = 0.03, 10

# How PLS's folds fall can halve its test error, so it is tuned on several shuffles.
SHUFFLES = 5


def fit(train, methods):
    """A model for each method."""
    (result,) = calibrate(train, FitOptions(method=methods[0], beside=tuple(methods))).analytes
    return {fitted.method: fitted.model for fitted in (result.chosen, *result.comparisons)}


def spoil(train, error, seed):
    """The set with some reference values moved up or down by many times the model's error."""
    ((analyte, y),) = train.references.items()
    rng = np.random.default_rng([seed, *analyte.encode()])
    rows = rng.choice(len(y), int(np.ceil(WRONG_SHARE * len(y))), replace=False)
    spoilt = y.copy()
    spoilt[rows] += WRONG_BY * error * rng.choice([-1, 1], len(rows))
    return replace(train, references={analyte: spoilt})


def measure(name, analyte, seed, methods, wrong):
    """Figures by their row in the table."""
    train, test = split(name, analyte, seed)
    lab = test.references[analyte]
    baseline = gmean(
        [compare(lab, tuned_pls(train, s)(test.spectra)).rmse for s in range(SHUFFLES)]
    )
    figures = {}
    for method, model in fit(train, methods).items():
        (fitted,), predicted = model.analytes, model.predict(test.spectra)[:, 0]
        agreement = compare(lab, predicted)
        figures[f"RMSEP / PLS's: {method}"] = agreement.rmse / baseline
        figures[f"Share of channels: {method}"] = max(len(fitted.channels), 1) / len(train.axis)
        figures[f"MRPE (%): {method}"] = agreement.mrpe
        if method == "auto":
            figures["RMSEP / stated error: auto"] = agreement.rmse / fitted.error
        if method == "auto" and wrong:
            misled = fit(spoil(train, fitted.error, seed), [method])[method]
            spoilt = misled.predict(test.spectra)[:, 0]
            figures["RMSEP with wrong references / without"] = (
                compare(lab, spoilt).rmse / agreement.rmse
            )
    if {"aen", "en"} <= set(methods):
        for figure in ("RMSEP / PLS's", "Share of channels"):
            ratio = figures[f"{figure}: aen"] / figures[f"{figure}: en"]
            figures[f"aen / en: {figure.split(' /')[0]}"] = ratio
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--methods", nargs="+", default=["auto", "aen", "en"])
    parser.add_argument("--others", action="store_true", help="the sets outside the benchmark")
    parser.add_argument("--wrong", action="store_true", help="also fit with 3%% wrong references")
    args = parser.parse_args()
    sets = OTHERS if args.others else BENCHMARK

    table, lost = defaultdict(lambda: defaultdict(list)), defaultdict(list)
    for (name, analyte), seed in product(analytes(sets), args.seeds):
        figures = measure(name, analyte, seed, args.methods, args.wrong)
        for row, value in figures.items():
            table[row][name].append(value)
        lost[f"{name} {analyte}"].append(figures[f"RMSEP / PLS's: {args.methods[0]}"])

    print("Geometric means within each set, and then over sets.\n")
    print("| |", " | ".join(sets), "| all |\n|---|" + "---|" * (len(sets) + 1))
    for row in sorted(table):
        means = [gmean(table[row][name]) for name in sets]
        print(f"| {row} |", " | ".join(f"{mean:.2f}" for mean in means), f"| {gmean(means):.3f} |")
    wins = [f"{key} ({gmean(ratios):.2f})" for key, ratios in lost.items() if gmean(ratios) > 1]
    print(f"PLS beats {args.methods[0]} on: {', '.join(wins) or 'nothing'}.")


if __name__ == "__main__":
    main()
