"""Check standards, and an instrument that scans them with ordinary noise."""

from itertools import pairwise

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.optimize import brentq

from harness.rig import Rig

# Where polystyrene's near-infrared bands lie from 1100 to 2500 nm, roughly, and how high they are.
_BANDS = {1143: 0.08, 1680: 0.45, 1765: 0.12, 2166: 0.6, 2306: 0.4, 2350: 0.25, 2466: 0.5}


def tile(channels):
    """Grey, and all but flat."""
    position = np.linspace(0, 1, channels)
    return 0.3 + 0.02 * position + 0.005 * np.sin(5 * position)


def polystyrene(channels):
    """Narrow bands on no background, whatever the axis."""
    nm, width = np.linspace(1100, 2500, channels), max(12, 2 * 1400 / channels)
    bands = (height * np.exp(-0.5 * ((nm - at) / width) ** 2) for at, height in _BANDS.items())
    return 0.1 + sum(bands)


def detector_noise(spectra):
    """The SD of white noise that would be as rough as these spectra are about their mean."""
    roughness = np.diff(spectra - spectra.mean(axis=0), 4)
    return float(np.median(np.abs(roughness)) / 0.6745 / np.sqrt(70))


def placed(standard, rng, size=1.0):
    """Put back in front of the window. At size 1 the SDs are 0.003 in level, 0.002 in tilt,
    0.5% in gain and 0.01 channels along the axis."""
    level, tilt, gain, shift = size * rng.normal(0, [0.003, 0.002, 0.005, 0.01])
    position = np.linspace(-0.5, 0.5, len(standard))
    shifted = CubicSpline(position, standard)(position + shift * (position[1] - position[0]))
    return (1 + gain) * shifted + level + tilt * position


def film_of_one_sigma(fault, model, spectra):
    """The absorbance of this shape that moves the mean prediction of these spectra by one sigma."""
    shape, clean = (fault(spectra, 1.0) - spectra).mean(axis=0), model.predict(spectra).mean()

    def excess(size):
        return abs(model.predict(spectra + size * shape).mean() - clean) - model.analytes[0].error

    enough = next(size for size in np.geomspace(1e-4, 100, 70) if excess(size) > 0)
    return brentq(excess, 0, enough) * shape


class Routine:
    """A line whose standard is put in place anew each day, and scanned three times."""

    def __init__(self, model, standard, noise, rng, repositioning=1.0):
        self.rig, self._rng = Rig(model), rng
        self._standard, self._noise, self._repositioning = standard, noise, repositioning

    def check(self, film=0.0):
        """True if check_failed is then raised."""
        rig, spectrum = self.rig, placed(self._standard, self._rng, self._repositioning) + film
        scans = spectrum + self._rng.normal(0, self._noise, (3, len(spectrum)))
        rig.send("spectrum", {"standard": "s", "time": rig.time, "values": scans.tolist()})
        rig.tick(86400)
        return "check_failed" in rig.alarms()

    def false_alarms(self, days):
        raised = [False, *(self.check() for _ in range(days))]
        return sum(now and not before for before, now in pairwise(raised))
