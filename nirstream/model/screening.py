"""What the calibration's spectra looked like, to tell whether a new one is like them."""

from functools import cached_property

import numpy as np

from nirstream.model.arrays import Floats, Ints
from nirstream.model.pretreatment import Pretreatment
from nirstream.model.record import Record, require

# A spectrum whose level is this far from the calibration's is an outlier, which SNV would hide.
_WILD_SPREADS = 5

# The median size of a normal deviate, in standard deviations.
_MEDIAN_SIZE = 0.6745

# Noise bends the other way at more than this share of the channels, and a change of shape does not.
_NOISE_TURNS = 0.3


class Screening(Record, frozen=True, kw_only=True, dict=True):
    """A PCA of scatter-corrected spectra. With z = pretreated spectrum - centre:

        t = loadings z        T2 = sum(t^2 / variances)        Q = |z|^2 - |t|^2

    `centre`, each of the orthonormal `loadings`, and `residual_spread` (the standard deviation
    of unseen spectra's residuals z - loadings' t) have one value a kept channel.

    SNV hides a fading lamp, so the rest describes plain absorbance on the whole axis: the mean
    and standard deviation of the spectra's mean `level`, and each channel's envelope.

    Q, a sum over all channels, hides a fault in one. So `roughness` has the usual size of the
    calibration's `kinks` at each channel of the axis.
    """

    pretreatment: Pretreatment
    centre: tuple[float, ...]
    loadings: tuple[tuple[float, ...], ...]
    variances: tuple[float, ...]
    t2_limit: float
    q_limit: float
    residual_spread: tuple[float, ...]
    level: float
    level_spread: float
    envelope_low: tuple[float, ...]
    envelope_high: tuple[float, ...]
    roughness: tuple[float, ...]

    def __post_init__(self) -> None:
        require(
            self.pretreatment.savgol is None and self.pretreatment.detrend is None,
            "screening's pretreatment must be ranges and scatter correction only",
        )
        require(len(self.loadings) == len(self.variances) > 0, "each loading needs one variance")
        require(
            {len(vector) for vector in (*self.loadings, self.residual_spread)}
            == {len(self.centre)},
            "loadings and residual_spread must be as long as centre",
        )
        require(
            min(*self.variances, self.t2_limit, self.q_limit) > 0,
            "variances and limits must be above 0",
        )

    @cached_property
    def level_unit(self) -> float:
        """`level_spread`, unless the spectra came normalised and it is mere rounding error."""
        return max(self.level_spread, 1e-3 * (max(self.envelope_high) - min(self.envelope_low)))

    @property
    def level_reach(self) -> float:
        """How far from `level` a spectrum's may lie."""
        return _WILD_SPREADS * self.level_unit

    def residuals(self, spectra: Floats, axis: Floats) -> Floats:
        """The part of absorbance spectra (n, channels) that the PCA does not explain."""
        loadings = np.array(self.loadings)
        centred = self.centred(spectra, axis)
        unexplained: Floats = centred - centred @ loadings.T @ loadings
        return unexplained

    def noise_ratio(self, spectra: Floats, axis: Floats) -> float:
        """How many times as noisy as the calibration's these are, over most of the axis."""
        centred, usual = self.centred(spectra, axis), np.array(self.roughness)
        signs = np.nan_to_num(np.sign(np.diff(centred, 2)))
        turns = signs[:, 1:] != signs[:, :-1]
        if not (turns.size and usual.any()) or turns.mean() < _NOISE_TURNS:
            return 1.0
        sizes = kinks(centred, self.pretreatment.channels(axis), len(axis))
        return float(np.nanmedian(sizes[:, usual > 0] / usual[usual > 0])) / _MEDIAN_SIZE

    def centred(self, spectra: Floats, axis: Floats) -> Floats:
        """z for absorbance spectra (n, channels)."""
        return self.pretreatment.apply(spectra, axis) - self.centre


def kinks(centred: Floats, kept: Ints, channels: int) -> Floats:
    """How far each z lies from the mean of its two neighbours on the axis: (n, channels).

    z (n, kept channels) is 0 on the other channels. The axis' ends have no kink.
    """
    z, distances = np.zeros((2, len(centred), channels))
    z[:, kept] = centred
    distances[:, 1:-1] = np.abs(np.diff(z, 2)) / 2
    return np.asarray(distances)
