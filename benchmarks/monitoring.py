"""How soon the monitor finds a fault, and how seldom it cries wolf, with default settings.

python -m benchmarks.monitoring [known] [estimated] [spectral] [spikes] [fermentation] [speed]
"""

import argparse
import os
import time
from functools import cache
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from benchmarks import datasets
from harness.rig import Rig
from nirstream.calibration.fit import calibrate
from nirstream.calibration.from_table import calibration_set
from nirstream.calibration.inputs import FitOptions
from nirstream.config.schema import LineConfig
from nirstream.formats.table import read_table
from nirstream.model.analyte import Analyte
from nirstream.monitor.lab.accuracy import CUSUM_LIMIT, assess
from nirstream.monitor.lab.analytes import LabAnalyte
from nirstream.monitor.lab.records import Pair
from nirstream.monitor.spectrum import Spectrum
from nirstream.replay.from_store import stored_recording
from nirstream.replay.from_tables import START, TimeFormat, timeline
from nirstream.replay.recording import Recording, Scan, Trial
from nirstream.replay.runner import replay
from nirstream.simulator.faults import OPTICAL
from nirstream.store.transaction import transaction

DEFAULTS = LineConfig(model=Path("model.json"))
SWAPS = [
    ("corn_m5", "corn_mp5", "protein"),
    ("corn_m5", "corn_mp6", "protein"),
    ("tablets_1", "tablets_2", "assay"),
]
HEALTHY_S, RAMP_S = 60, 3600
VALUES_A_SPLIT = 2000


def print_table(title, header, rows):
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


@cache
def fitted(name, analyte, split=0):
    """The model that `fit` makes of a split's train rows, and its test rows."""
    train, test = datasets.split(name, analyte, split)
    return calibrate(train, FitOptions(compare=False)).model, test


def as_pairs(lab, predictions):
    both = zip(lab.tolist(), predictions.tolist(), strict=True)
    return [Pair(i, "", i, *values) for i, values in enumerate(both)]


def until_drift(pairs, start, analyte, expected=16):
    """The lab values from `start` up to the one that raises residual_drift, or None."""
    while True:
        accuracy = assess(pairs[start : start + expected], analyte)
        for pair, point in zip(accuracy.pairs, accuracy.cusum, strict=True):
            if max(point) > CUSUM_LIMIT:
                return pair.number + 1 - start
        if start + expected >= len(pairs):
            return None
        expected *= 3


def drift_runs(pairs, analyte, expected=16):
    """The length of each run to an alarm. The monitor starts afresh after each."""
    runs, start = [], 0
    while run := until_drift(pairs, start, analyte, expected):
        runs.append(run)
        start += run
    return runs


def rmse_alarms(pairs, analyte):
    """How often rmse_high is raised, likewise."""
    alarms = start = 0
    for end in range(1, len(pairs) + 1):
        if assess(pairs[max(start, end - DEFAULTS.window_pairs) : end], analyte).rmse_high:
            alarms, start = alarms + 1, end
    return alarms


def known(rng, _):
    analyte = Analyte(
        name="x", low=-9, high=9, error=1, error_samples=10**6, interval=2, intercept=0, terms=()
    )
    rows = []
    for bias, values, expected in ((0, 5_000_000, 400), (1, 200_000, 16), (2, 50_000, 8)):
        pairs = as_pairs(rng.normal(bias, 1, values), np.zeros(values))
        runs = drift_runs(pairs, analyte, expected)
        error = np.std(runs) / np.sqrt(len(runs))
        part = pairs[: values // 25]
        rmse = len(part) / rmse_alarms(part, analyte)
        rows.append(
            [f"{bias} sigma", f"{np.mean(runs):.4g} ± {error:.2g}", len(runs), f"{rmse:.0f}"]
        )
    header = ["Bias", "Lab values to residual_drift", "Runs", "Lab values to rmse_high"]
    print_table("Sigma known, normal residuals (± is the standard error)", header, rows)


def false_alarms(model, test, rng):
    """Lab values, drift alarms and RMSE alarms on a split's test rows, drawn at random.

    The last figure is the lab values that a bias of one sigma on top of them takes to be caught.
    """
    (analyte,), (lab,) = model.analytes, test.references.values()
    predictions = model.predict(test.spectra)[:, 0]
    rows = rng.integers(len(lab), size=VALUES_A_SPLIT)
    pairs = as_pairs(lab[rows], predictions[rows])
    biased = as_pairs(lab[rows], predictions[rows] + rng.choice([-1, 1]) * analyte.error)
    return (
        len(pairs),
        len(drift_runs(pairs, analyte, 100)),
        rmse_alarms(pairs, analyte),
        len(drift_runs(biased, analyte)),
    )


def estimated(rng, splits):
    def row(name, counts):
        values, *alarms = np.sum(counts, axis=0)
        return [name, f"{values:,}", *(f"{values / n:,.0f}" if n else "none" for n in alarms)]

    counts = {
        name: [
            false_alarms(*fitted(name, analyte, split), rng)
            for analyte in analytes
            for split in splits
        ]
        for name, analytes in datasets.SIX_SETS.items()
    }
    counts["all"] = [each for part in counts.values() for each in part]
    header = ["Set", "Lab values", "per false residual_drift", "per false rmse_high"]
    print_table(
        f"Sigma as fit estimates it, {len(splits)} random splits of each analyte",
        [*header, "to catch a bias of 1 sigma"],
        [row(*each) for each in counts.items()],
    )


def drift_times(model, spectra, per_second=1):
    """The seconds at which spectral_drift is raised in a stream of spectra."""
    times = (START + i / per_second for i in range(10**9))
    scans = (Scan(t, Spectrum(s, time=t)) for s, t in zip(spectra, times, strict=False))
    (outcome,) = replay(Recording(scans, {"": model}), [Trial("", DEFAULTS)])
    raised = (e for e in outcome.events if (e.alarm, e.change) == ("spectral_drift", "raised"))
    return [event.time - START for event in raised]


def draw(spectra, count, rng):
    return [spectra[row] for row in rng.integers(len(spectra), size=count)]


def spectral(rng, _):
    rows = []
    for first, second, analyte in SWAPS:
        model, test = fitted(first, analyte)
        healthy, swapped = test.spectra, datasets.split(second, analyte)[1].spectra
        delays = [
            (
                drift_times(model, draw(healthy, HEALTHY_S, rng) + draw(swapped, 600, rng))
                or [np.inf]
            )[0]
            - HEALTHY_S
            + 1
            for _ in range(100)
        ]
        bursts = [
            sum(
                len(drift_times(model, before + draw(swapped, 5 * rate, rng) + before, rate))
                for before in (draw(healthy, 20 * rate, rng) for _ in range(count))
            )
            for rate, count in ((1, 100), (100, 10))
        ]
        day = len(drift_times(model, draw(healthy, 86400, rng)))
        times = [f"{figure(delays):.0f} s" for figure in (np.median, np.max)]
        rows.append(
            [f"{first} to {second}", *times, day, f"{bursts[0]} in 100", f"{bursts[1]} in 10"]
        )
    header = ["Swap", "Median of 100", "Slowest", "Alarms in a healthy day"]
    print_table("spectral_drift", [*header, "in 5 s bursts at 1/s", "at 100/s"], rows)

    sets = [("corn_m5", "protein"), ("tablets_1", "assay"), ("tecator", "fat")]
    print_table(
        f"Faults that grow by 1 in {RAMP_S} s: how far predictions had moved at the alarm",
        ["Set", "Fault", "Size", "Mean move", "RMS move", "RMS move in sigmas"],
        [
            [" ".join(each), fault, *ramp(*fitted(*each), OPTICAL[fault], rng)]
            for each in sets
            for fault in OPTICAL
        ],
    )


def ramp(model, test, fault, rng):
    for largest in (1, 4):
        spectra = draw(test.spectra, largest * RAMP_S, rng)
        if times := drift_times(model, (fault(s, i / RAMP_S) for i, s in enumerate(spectra))):
            break
    size = times[0] / RAMP_S if times else largest
    move = (model.predict(fault(test.spectra, size)) - model.predict(test.spectra))[:, 0]
    rms = np.sqrt(np.mean(move**2))
    shown = f"{size:.2f}" if times else f"no alarm by {largest}"
    return shown, f"{move.mean():+.2g}", f"{rms:.2g}", f"{rms / model.analytes[0].error:.1f}"


def spike_move(model, spectrum):
    """The most that one raised channel moves a prediction unflagged, in half intervals."""
    (analyte,), sound, moves = model.analytes, model.predict(spectrum)[0, 0], [0.0]
    for size in spectrum.std() * np.geomspace(1e-5, 10, 50):
        scores = model.score(spectrum + size * np.eye(len(spectrum)))
        values = scores.values[~scores.outlier, 0]
        moves += np.abs(values[(analyte.low <= values) & (values <= analyte.high)] - sound).tolist()
    return max(moves) / analyte.interval


def spikes(*_):
    rows = []
    for name, analytes in datasets.SIX_SETS.items():
        moves, added, count = [], 0, 0
        for model, test in (fitted(name, analyte) for analyte in analytes):
            never = (1e9,) * len(model.axis)
            blind = replace(model, screening=replace(model.screening, roughness=never))
            flagged = model.score(test.spectra).outlier
            added += (flagged & ~blind.score(test.spectra).outlier).sum()
            count += len(flagged)
            sound = test.spectra[~flagged][:9]
            moves.append([np.median([spike_move(m, s) for s in sound]) for m in (blind, model)])
        rows.append([name, *(f"{move:,.1f}" for move in np.max(moves, 0)), f"{added} of {count}"])
    header = [
        "Set",
        "By T2, Q and the interval alone",
        "With the check for spikes",
        "Sound spectra that it flags",
    ]
    print_table("How far a spike moves a prediction unflagged, at worst", header, rows)


def fermentation(*_):
    def path(part):
        return Path(os.environ["NIRSTREAM_DATA"], "sets", f"fermentation_{part}.csv.gz")

    train = calibration_set(read_table(path("train")), ["glucose"])
    tables = timeline(
        read_table(path("stream")), path("lab"), [LabAnalyte("glucose")], TimeFormat()
    )
    config, rows = DEFAULTS.model_copy(update={"window_s": tables.window_s}), []
    for name, ranges in (("all channels", ()), ("950 to 1500 cm-1", ((950, 1500),))):
        model = calibrate(train, FitOptions(compare=False, ranges=ranges)).model
        (outcome,) = replay(tables.recording("", {"": model}, config), [Trial("", config)])
        hours = {e.alarm: f"{(e.time - START) / 3600:.1f} h" for e in reversed(outcome.events)}
        (glucose,) = outcome.analytes
        rows.append(
            [
                name,
                f"{glucose.analyte.error:.2f}",
                f"{glucose.overall.rmse:.1f} ({glucose.overall.count} pairs)",
                *(hours.get(a, "never") for a in ("spectral_drift", "residual_drift", "rmse_high")),
                outcome.spectra["rejected"],
            ]
        )
    header = ["Model", "Its error, g/L", "RMSE on the stream", "spectral_drift", "residual_drift"]
    print_table("The fermentation stream", [*header, "rmse_high", "Rejected spectra"], rows)


def speed(rng, _):
    """A stored history, made as the daemon makes it but without decoding or a disk."""
    model, test = fitted("corn_m5", "protein")
    rig, count = Rig(model), 20_000
    line, started = rig.pipeline.lines["belt"], time.process_time()
    for i, spectrum in enumerate(draw(test.spectra, count, rng)):
        with transaction(rig.db):
            line.take_spectra([Spectrum(spectrum, str(i), rig.time - 0.1)], lambda _: rig.now)
        rig.tick()
    live_s, started = time.process_time() - started, time.process_time()
    replay(stored_recording(rig.db, "belt", {}, -np.inf, np.inf)[0], [Trial("", DEFAULTS)])
    times = {"One by one, with ticks": live_s, "replay": time.process_time() - started}
    print_table(
        f"{count:,} spectra of {len(model.axis)} channels, one a second",
        ["Through the pipeline", "Spectra a CPU second"],
        [[name, f"{count / seconds:,.0f}"] for name, seconds in times.items()],
    )


PARTS = {part.__name__: part for part in (known, estimated, spectral, spikes, fermentation, speed)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--seed", type=int, default=1, help="of the draws and the splits")
    options = parser.parse_args()
    first = 1000 * options.seed
    for name in options.parts or PARTS:
        PARTS[name](np.random.default_rng(options.seed), range(first, first + options.splits))


if __name__ == "__main__":
    main()
