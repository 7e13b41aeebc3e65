"""Spectra like those of a model's calibration: its own, or drawn from what its screening knows."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from nirstream.calibration.inputs import CalibrationSet
from nirstream.model.arrays import Floats
from nirstream.model.model import Model
from nirstream.model.screening import Screening

_FEWEST, _DRAWN, _MOST = 20, 100, 400

# Of what the components leave unexplained, this much is drawn: bands this share of the axis wide.
_FINER, _WIDTH = 0.3, 0.02


def like_calibration(model: Model, data: CalibrationSet | None) -> tuple[Floats, bool]:
    """Absorbance spectra (n, channels), and whether they are real ones, from its `data`.

    Those serve unless they are few, or the model has since been repaired for a changed instrument.
    With neither data nor screening there are none.
    """
    own = np.empty((0, len(model.axis)))
    if data:
        own = data.absorbance_on(model.positions)
        own = own[np.random.default_rng(0).permutation(len(own))[:_MOST]]
        scores = model.score(own, "absorbance")
        tried, own = len(own), own[scores.usable & ~scores.outlier]
        if len(own) >= max(_FEWEST, tried / 2):
            return own, True
    return (_draw(model.screening, model.positions), False) if model.screening else (own, True)


def unexplained(model: Model, spectra: Floats) -> Floats:
    """The absorbance (n, channels) of these spectra that the screening's components leave."""
    left = np.zeros_like(spectra)
    if screening := model.screening:
        scatter = screening.pretreatment.scatter_on(model.positions)
        scales = np.array([[scatter.scale(spectrum)] for spectrum in spectra])
        left[:, scatter.mask > 0] = scales * screening.residuals(spectra, model.positions)
    return left


def _draw(screening: Screening, axis: Floats) -> Floats:
    rng, kept = np.random.default_rng(0), screening.pretreatment.channels(axis)
    scores = rng.normal(size=(_DRAWN, len(screening.variances))) * np.sqrt(screening.variances)
    bands = gaussian_filter1d(rng.normal(size=(_DRAWN, len(kept))), _WIDTH * len(kept))
    shapes = screening.centre + scores @ screening.loadings
    shapes += _FINER * bands / bands.std() * screening.residual_spread
    # The envelope's edges show how a spectrum's size goes with its level. It may vary besides.
    low, high = np.array(screening.envelope_low), np.array(screening.envelope_high)
    middle, width = (low + high) / 2, max(float((high - low).mean()), 1e-12)
    levels = screening.level + screening.level_spread * rng.normal(size=(_DRAWN, 1))
    spectra = middle + (levels - middle.mean()).clip(-width / 2, width / 2) / width * (high - low)
    if screening.pretreatment.scatter != "none":
        own = spectra[:, kept]
        sizes = np.maximum(own.std(axis=1, ddof=1, keepdims=True), screening.level_unit / 10)
        spread = min(screening.level_spread / max(abs(screening.level), 1e-12), 1)
        shapes = (
            own.mean(axis=1, keepdims=True) + sizes * rng.lognormal(0, spread, sizes.shape) * shapes
        )
    spectra[:, kept] = shapes
    return np.asarray(spectra)
