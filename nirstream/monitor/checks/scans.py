"""From a run of a standard's scans to the one spectrum of a check."""

from itertools import pairwise

import numpy as np

from nirstream.model.arrays import Bools, Floats
from nirstream.monitor.checks.change import StandardScan
from nirstream.monitor.checks.records import PastChecks
from nirstream.monitor.saved import Saved

# Of a longer run every second scan is kept, then every fourth, and so on.
_MOST_KEPT = 64

# A scan is astray if it lies this many times as far from the others as is usual.
_ASTRAY = 4.0

# Another material changes the level by this much absorbance, or the shape by this share of the
# spectra's own contrast. No film that a plant would run with does.
_OTHER_LEVEL, _OTHER_SHAPE = 0.3, 0.3

# A step parts a run if it matters, and is this many times the usual one.
_STEP_TIMES = 5.0


class ScanRun(Saved):
    """A standard's scans in a row. A run that is `signalled` may hold scans of anything else too.

    `time` is the latest scan's own, and `moment` the one to go by. The other times are steady.
    """

    standard: str
    signalled: bool
    began: float
    arrived: float = 0.0
    time: float = 0.0
    moment: float = 0.0
    step_s: float = 0.0
    scans: int = 0
    kept: int = 0
    stride: int = 1
    white_in_doubt: bool = False
    left_on: bool = False


def keep_scan(run: ScanRun, scan: StandardScan, past: PastChecks) -> None:
    if not run.scans:
        past.hold("check axis", scan.axis)
    if run.scans % run.stride == 0:
        if run.kept == _MOST_KEPT:
            for place, absorbance in enumerate(kept_scans(run, past).absorbance[::2]):
                past.hold(f"check scan {place}", absorbance)
            run.kept, run.stride = _MOST_KEPT // 2, 2 * run.stride
        past.hold(f"check scan {run.kept}", scan.on(past.held("check axis")))
        run.kept += 1
    run.scans += 1


def kept_scans(run: ScanRun, past: PastChecks) -> StandardScan:
    scans = [past.held(f"check scan {place}") for place in range(run.kept)]
    return StandardScan(past.held("check axis"), np.array(scans))


def alike(scans: StandardScan, baseline: StandardScan, contrast: float) -> Bools:
    """Which may be of the baseline's material. `contrast` is the SD of the product's spectrum."""
    before = baseline.on(scans.axis)
    changes = _known(np.atleast_2d(scans.absorbance) - before)
    if not changes.size:
        return np.zeros(len(changes), np.bool_)
    most = _OTHER_SHAPE * max(contrast, float(np.nanstd(before)))
    return np.asarray((np.abs(changes.mean(axis=1)) < _OTHER_LEVEL) & (changes.std(axis=1) <= most))


def at_rest(scans: Floats) -> Floats:
    """Those that hardly differ from a neighbour: a standard lies still, unlike the product."""
    if len(scans) < 3 or not (known := _known(scans)).size:
        return scans
    steps = np.diff(known, axis=0).std(axis=1)
    still = steps <= _ASTRAY * np.quantile(steps, 0.1)
    return np.asarray(scans[np.append(still, False) | np.append(False, still)])


def parts(moves: Floats) -> list[slice]:
    """The run's stretches between steps, as when a window is wiped meanwhile. A lone scan is none.

    `moves` (scans, analytes) are in units of the least that matters.
    """
    steps = np.abs(np.diff(np.nan_to_num(moves), axis=0))
    large = (steps > np.maximum(1, _STEP_TIMES * np.median(steps, axis=0))).any(axis=1)
    ends = pairwise([0, *(np.flatnonzero(large) + 1), len(moves)])
    return [slice(start, end) for start, end in ends if end - start > 1] or [slice(None)]


def agreed_mean(scans: Floats) -> tuple[Floats, int]:
    """The mean of those that are not astray, and their number."""
    if (known := _known(scans)).size:
        distances = np.linalg.norm(known - np.median(known, axis=0), axis=1)
        scans = scans[distances <= _ASTRAY * np.median(distances)]
    return scans.mean(axis=0), len(scans)


def _known(scans: Floats) -> Floats:
    return np.asarray(scans[:, np.isfinite(scans).all(axis=0)])
