"""Test error of a fit on 30 samples from `select`, or Kennard-Stone, over that on 30 at random.

python -m benchmarks.selection [--seeds 0 1] [--draws 3] [--count 30]

Samples are chosen among the train rows that have a reference value, and fitted with `auto`. Seed 0
is each set's own split. It ends with the time and memory that 100,000 spectra take.
"""

import argparse
import time
import tracemalloc
from collections import defaultdict
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import gmean

from benchmarks.datasets import BENCHMARK, analytes, rows_of, split
from harness import synthetic
from nirstream.calibration.fit import calibrate
from nirstream.calibration.inputs import FitOptions
from nirstream.calibration.selection.choosing import choose
from nirstream.model.statistics import compare


def kennard_stone(spectra, count):
    """The two spectra furthest apart, and then always the one furthest from all that are chosen."""
    distances = cdist(spectra, spectra)
    chosen = list(np.unravel_index(distances.argmax(), distances.shape))
    while len(chosen) < count:
        chosen.append(distances[chosen].min(axis=0).argmax())
    return chosen


def measure(name, analyte, seed, count, draws):
    """Each way's error, over the geometric mean of the random draws'."""
    train, test = split(name, analyte, seed)

    def error(rows):
        few = replace(rows_of(train, np.sort(rows), analyte), batches=None)
        model = calibrate(few, FitOptions(compare=False)).model
        return compare(test.references[analyte], model.predict(test.spectra)[:, 0]).rmse

    rng, spectra = np.random.default_rng(seed), train.spectra
    chance = gmean([error(rng.choice(len(spectra), count, replace=False)) for _ in range(draws)])
    snv = (spectra - spectra.mean(axis=1, keepdims=True)) / spectra.std(axis=1, keepdims=True)
    ways = {
        "select": [rows[0] for rows in choose(spectra, train.axis, count).samples],
        "Kennard-Stone": kennard_stone(spectra, count),
        "Kennard-Stone on SNV": kennard_stone(snv, count),
    }
    return {way: error(rows) / chance for way, rows in ways.items()}


def cost(rows, channels, count):
    spectra = synthetic.spectra(rows, channels)
    tracemalloc.start()
    start = time.process_time()
    choose(spectra, np.linspace(1000, 2200, channels), count)
    seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(
        f"{count} of {rows:,} spectra of {channels} channels: {seconds:.1f} s of CPU, and "
        f"{peak / 1e6:.0f} MB beside the spectra's own {spectra.nbytes / 1e6:.0f} MB"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--count", type=int, default=30)
    args = parser.parse_args()

    table = defaultdict(lambda: defaultdict(list))
    for (name, analyte), seed in product(analytes(BENCHMARK), args.seeds):
        for way, ratio in measure(name, analyte, seed, args.count, args.draws).items():
            table[way][name].append(ratio)
    print("| |", " | ".join(BENCHMARK), "| all |\n|---|" + "---|" * (len(BENCHMARK) + 1))
    for way, ratios in table.items():
        means = [gmean(ratios[name]) for name in BENCHMARK]
        print(f"| {way} |", " | ".join(f"{mean:.2f}" for mean in means), f"| {gmean(means):.3f} |")
    cost(100_000, 256, args.count)


if __name__ == "__main__":
    main()
