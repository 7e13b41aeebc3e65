"""Spectra like those of a model's calibration, drawn from what its screening remembers."""

import numpy as np

from nirstream.model.arrays import Floats
from nirstream.model.model import Model


def calibration_spectra(model: Model) -> Floats:
    """Absorbance (n, channels). There are none for a model without screening."""
    return stand_ins(model, min(max(a.error_samples for a in model.analytes), 500))


def stand_ins(model: Model, count: int) -> Floats:
    """Absorbance spectra (count, channels) that vary along the screening's components."""
    if not (screening := model.screening):
        return np.empty((0, len(model.axis)))
    rng, kept = np.random.default_rng(0), screening.pretreatment.channels(model.positions)
    scores = rng.normal(size=(count, len(screening.variances))) * np.sqrt(screening.variances)
    middle = np.add(screening.envelope_low, screening.envelope_high) / 2
    spectra = np.tile(middle, (count, 1))
    spectra[:, kept] = screening.centre + scores @ screening.loadings
    if screening.pretreatment.scatter != "none":
        spectra[:, kept] = middle[kept].mean() + middle[kept].std(ddof=1) * spectra[:, kept]
    return spectra
