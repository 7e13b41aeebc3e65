"""What `line adjust` makes of a changed instrument, with the bias of two lab values.

python -m benchmarks.adjusting [DRAWS]

Models are fitted on the train rows. A line scans the changed test rows, two of them get lab values,
and it is judged on the rest. Figures are medians over the draws.
"""

import sys

import numpy as np

from benchmarks.datasets import split
from harness.rig import Rig
from nirstream.calibration.fit import calibrate
from nirstream.calibration.inputs import FitOptions
from nirstream.monitor.commands import Adjust
from nirstream.monitor.health import USABLE
from nirstream.simulator.faults import fade

LAB_VALUES = 2
CASES = [
    ("cassava", "tbc", "a new season, and twice the light", None),
    ("cane", "cp", "twice the light", None),
    ("corn_m5", "protein", "twice the light", None),
    ("corn_m5", "protein", "another instrument", "corn_mp5"),
    ("tablets_1", "assay", "another instrument", "tablets_2"),
]


def scan(rig, analyte, spectra, lab):
    """The share of usable numbers, the RMSEP, and the share of the usable within their interval."""
    results = [rig.run(1, values=spectrum.tolist()) for spectrum in spectra]
    usable = np.array([result["health"] in USABLE for result in results])
    misses = lab - [result["values"][analyte] for result in results]
    low, high = np.array([result["intervals"][analyte] for result in results]).T
    within = ((low <= lab) & (lab <= high))[usable]
    return usable.mean(), np.sqrt(np.mean(misses**2)), within.mean() if usable.any() else np.nan


def draw(model, spectra, lab, seed):
    (analyte,), rig, rng = model.names, Rig(model), np.random.default_rng(seed)
    sampled, rest = np.split(rng.permutation(len(lab)), [LAB_VALUES])
    rest = rng.choice(rest, 100)
    noisy = spectra[rest] + rng.normal(0, 1e-6, spectra[rest].shape)
    before = scan(rig, analyte, noisy, lab[rest])
    for row in sampled:
        rig.run(1, values=spectra[row].tolist(), sample_id=f"S{row}")
        rig.lab(lab[row], analyte, sample_id=f"S{row}")
    bias = np.mean(lab[sampled] - model.predict(spectra[sampled])[:, 0])
    rig.do(Adjust(analyte, float(bias), why="the instrument has changed"))
    return *before[:2], *scan(rig, analyte, noisy, lab[rest])


def main():
    draws = int(sys.argv[1]) if sys.argv[1:] else 9
    print(
        "| Set | Change | Stated error | Usable before | RMSEP before | Usable after "
        "| RMSEP after | Within the interval |\n|---|---|---|---|---|---|---|---|"
    )
    for name, analyte, change, other in CASES:
        train, test = split(name, analyte)
        model = calibrate(train, FitOptions(compare=False)).model
        spectra = split(other, analyte)[1].spectra if other else fade(test.spectra, -1)
        figures = [draw(model, spectra, test.references[analyte], seed) for seed in range(draws)]
        was, then, usable, error, within = np.median(figures, axis=0)
        print(
            f"| {name}, {analyte} | {change} | {model.analytes[0].error:.2g} | {was:.0%} "
            f"| {then:.2g} | {usable:.0%} | {error:.2g} | {within:.0%} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
