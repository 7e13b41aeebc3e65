"""Which of a line's spectra a repair may learn from.

Only those behind a lab value, and of those only the ones that show the product as the instrument
sees it now: no gap of bare belt, and no window that has since been cleaned. The model's own verdict
cannot always tell, since after an instrument swap every scan is an outlier.

So spectra are placed in a space where the calibration's lie within about 1 of the origin. Product
on a changed instrument lies further out, but together, and nearer than anything foreign.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist, pdist

from nirstream.calibration.screening import FEWEST_SPECTRA, fit_screening
from nirstream.model.arrays import Floats
from nirstream.model.model import Model
from nirstream.model.screening import Screening

# Two of the calibration's own spectra can lie this far apart.
_LEAST_REACH = 2.0

# Like spectra lie within this many of the usual steps from one sample to another.
_STEPS = 4.0

# A sample this many times as remote as the latest ones was never under the probe.
_FOREIGN = 4.0

# The line's present is its last few spectra of product.
_PRESENT = 9


@dataclass(frozen=True, eq=False)
class Vouched:
    """`scans` has each sample's sound ones (scans, channels), which may be none.

    `present` (n, channels) are the line's latest spectra, as far as they are like those.
    """

    scans: list[Floats]
    present: Floats


@dataclass(frozen=True)
class _Space:
    screening: Screening
    axis: Floats

    def place(self, spectra: Floats) -> Floats:
        """Each spectrum's scores, residuals and level, as shares of screening's limits."""
        screening = self.screening
        scores = screening.centred(spectra, self.axis) @ np.transpose(screening.loadings)
        return np.column_stack(
            [
                scores / np.sqrt(np.multiply(screening.variances, screening.t2_limit)),
                screening.residuals(spectra, self.axis) / np.sqrt(screening.q_limit),
                (spectra.mean(axis=1) - screening.level) / (screening.level_reach or np.inf),
            ]
        )

    def remoteness(self, spectra: Floats) -> Floats:
        """At least 1. Plain shape counts too, or a fine ripple would outweigh another material."""
        radius = np.sqrt(self.screening.t2_limit * max(self.screening.variances))
        shape = _lengths(self.screening.centred(spectra, self.axis)) / radius
        return np.asarray((1 + _lengths(self.place(spectra))) * (1 + shape))


def vouch(model: Model, samples: Sequence[Floats], latest: Floats) -> Vouched:
    """`samples` (scans, channels) and the line's `latest` spectra are absorbance, oldest first."""
    *samples, latest = (x[model.score(x, "absorbance").usable] for x in (*samples, latest))
    scanned = [scans for scans in samples if len(scans)]
    if len(scanned) < FEWEST_SPECTRA:
        return Vouched(list(samples), latest[:0])
    space = _Space(model.screening or _stand_in(model, scanned), model.positions)

    # Whatever else passed under the probe, a sample's scan nearest to the calibration is product.
    surest = np.array([scans[space.remoteness(scans).argmin()] for scans in scanned])
    remoteness = space.remoteness(surest)
    surest = surest[remoteness <= _FOREIGN * np.median(remoteness[-_PRESENT:])]
    places = space.place(surest)
    reach = max(_STEPS * _usual_step(places), _LEAST_REACH)

    # A spectrum without a lab value is product if it is like a sample's, or like the calibration's.
    product = cdist(space.place(latest), places).min(axis=1) <= reach
    if model.screening:
        product |= ~model.score(latest, "absorbance").outlier
    present = np.vstack([surest, latest[product]])[-_PRESENT:]
    centre = np.median(space.place(present), axis=0)
    familiar = model.score(present, "absorbance").outlier.mean() < 1 / 3

    def sound(spectra: Floats) -> Floats:
        alike = _lengths(space.place(spectra) - centre) <= reach
        if familiar:
            alike &= ~model.score(spectra, "absorbance").outlier
        return spectra[alike]

    return Vouched([sound(scans) for scans in samples], sound(present))


def _usual_step(places: Floats) -> float:
    """From one sample to the next, which a slow change hardly widens.

    The kept mean of a sample whose scans have aged out may hold a gap. Among all the distances,
    the lower quartile is safe from those.
    """
    consecutive = np.median(_lengths(np.diff(places, axis=0)))
    return float(min(consecutive, 2 * np.quantile(pdist(places), 0.25)))


def _stand_in(model: Model, samples: Sequence[Floats]) -> Screening:
    """For a model that has no screening: that of each sample's median scan."""
    typical = np.array([np.median(scans, axis=0) for scans in samples])
    return fit_screening(typical, model.positions, np.arange(len(typical)), model.ranges)


def _lengths(vectors: Floats) -> Floats:
    return np.asarray(np.linalg.norm(vectors, axis=1))
