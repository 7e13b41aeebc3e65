"""Counts, other axes, bundles, averages and recipes: how right, and how soon.

    python -m benchmarks.instrument [resampling | recipes]

`resampling` needs NIRSTREAM_DATA.
"""

import sys

import numpy as np
from scipy.signal import resample

from benchmarks import datasets
from benchmarks.monitoring import print_table
from harness.models import plain_model
from harness.rig import START, Rig
from nirstream.calibration.fit import calibrate
from nirstream.calibration.inputs import FitOptions
from nirstream.model.quantity import to_absorbance
from nirstream.monitor.health import USABLE

SETS = [
    ("tecator", "fat"),
    ("dough", "fat"),
    ("soil", "nt"),
    ("tablets_1", "assay"),
    ("corn_m5", "protein"),
    ("corn_m5", "moisture"),
]
EDGE = 5  # channels at each end, which the model leaves out and the instrument does not reach
FINER = 50


def between_channels(spectra, axis, positions):
    """What an instrument would measure there, by Fourier interpolation: no kin of the daemon's."""
    ends = np.linspace(spectra[:, 0], spectra[:, -1], len(axis), axis=1)
    rest = spectra - ends
    periodic = np.hstack([rest, -rest[:, -2:0:-1]])
    steps = FINER * (len(axis) - 1)
    fine = resample(periodic, 2 * steps, axis=1)[:, : steps + 1]
    fine += np.linspace(spectra[:, 0], spectra[:, -1], steps + 1, axis=1)
    fine_axis = np.interp(np.arange(steps + 1) / FINER, np.arange(len(axis)), axis)
    return np.array([np.interp(positions, fine_axis, row) for row in fine])


def through_a_line(model, absorbance, axis):
    """As counts, ten scans a message."""
    rig = Rig(model, quantity="counts", resample=True)
    dark = np.round(5000 + 100 * np.sin(axis))
    white = np.round(dark + 1.5e7 * np.exp(-(np.linspace(-1, 1, len(axis)) ** 2)))
    rig.send("spectrum", {"dark": dark.tolist(), "white": white.tolist()})
    counts = dark + (white - dark) * 10**-absorbance
    for first in range(0, len(counts), 10):
        values = counts[first : first + 10].tolist()
        rig.send("spectrum", {"id": first, "time": START, "axis": axis.tolist(), "values": values})
    [name] = model.names
    values, usable = zip(
        *((r["values"][name], r["health"] in USABLE) for r in rig.results()), strict=True
    )
    return np.array(values), sum(usable)


def resampling():
    rows = []
    for name, analyte in SETS:
        train, test = datasets.split(name, analyte)
        axis, spectra = train.axis, to_absorbance(test.spectra, test.quantity)
        options = FitOptions(compare=False, ranges=(tuple(axis[[EDGE, -1 - EDGE]].tolist()),))
        model = calibrate(train, options).model
        true, sigma, step = model.predict(spectra)[:, 0], model.analytes[0].error, axis[1] - axis[0]
        inner = axis[1:-2]
        axes = {
            "0.4 nm off": inner + 0.4,
            "half a channel off": inner + step / 2,
            "even in cm-1": 1e7 / np.linspace(1e7 / inner[0], 1e7 / inner[-1], 2 * len(axis)),
        }
        for label, nm in axes.items():
            measured = between_channels(spectra, axis, nm)
            ours, usable = through_a_line(model, measured, 1e7 / nm if "cm-1" in label else nm)
            straight = model.predict([np.interp(axis, nm, row) for row in measured])[:, 0]
            errors = [np.abs(predicted - true) / sigma for predicted in (ours, straight)]
            figures = [f"{np.sqrt(np.mean(e**2)):.3f} ({e.max():.3f})" for e in errors]
            rows.append(
                [f"{name} {analyte}", f"{sigma:.2g}", label, *figures, f"{usable} of {len(true)}"]
            )
    header = ["Set", "Sigma", "Axis", "Through a line", "By straight lines", "Usable"]
    print_table("RMS (and largest) change of a prediction, in sigmas", header, rows)


def lab_values_to_alarms(recipes, residuals):
    """The number of each lab value that raised an accuracy alarm. The recipes take turns."""
    names = [f"r{n}" for n in range(recipes)]
    rig = Rig(dict.fromkeys(names, plain_model()), model="m", products=dict.fromkeys(names))
    for n, residual in enumerate(residuals):
        rig.pair(residual, product=names[n % recipes])
    events = (event for event in rig.rows("alarm_events") if event["change"] == "raised")
    return [round((event["time"] - START) / 10) for event in events]


def recipes(trials=100, before=20, sound=3000):
    rows = []
    for count in 1, 10:
        rng, delays = np.random.default_rng(1), []
        for _ in range(trials):
            residuals = rng.normal(size=before + 15) + 2 * (np.arange(before + 15) >= before)
            raised = lab_values_to_alarms(count, residuals)
            if not raised or raised[0] > before:
                delays.append(raised[0] - before if raised else np.inf)
        false = len(lab_values_to_alarms(count, rng.normal(size=sound)))
        rows.append([count, f"{np.median(delays):g}", f"{np.mean(delays):.1f}", max(delays), false])
    header = ["Recipes", "Median", "Mean", "Most", f"False alarms in {sound:,} lab values"]
    print_table(f"Lab values to catch a bias of 2 sigma, in {trials} trials", header, rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (resampling, recipes)}
    for name in sys.argv[1:] or parts:
        parts[name]()
