"""What the new instrument would make of a sample that only the old one has seen.

    new = its mean + d + gain d + shift d' + blur d''

where d is the old spectrum less its mean, put on the new axis. Gain, shift and blur are smooth
along the axis. So they take a dozen constants, which a few samples can pin down.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.ndimage import gaussian_filter1d

from nirstream.model.arrays import Bools, Floats
from nirstream.model.interpolation import Interpolation, interpolation

_DEGREE = 3
_RIDGE = 0.01

# Whatever is broader than this share of the axis changes when a sample is packed again.
_BROAD = 0.03

# Bands this many times as high are in another unit, or from another path length.
_OTHER_SCALE = 2.0


@dataclass(frozen=True, eq=False)
class Conversion:
    """From absorbance on the old axis to absorbance on the new one."""

    resampling: Interpolation
    old_mean: Floats
    new_mean: Floats
    constants: Floats

    @classmethod
    def of_means(cls, resampling: Interpolation, old: Floats, new: Floats) -> Self:
        """With no gain, shift or blur, from the same samples (n, channels) on each instrument."""
        old_mean, new_mean = old.mean(axis=0), new.mean(axis=0)
        # A background can raise the mean's bands, and noise the samples' own, but a unit does both.
        gains = (
            _height(new_mean) / _height(resampling(old_mean)),
            _height(new - new_mean) / _height(resampling(old - old_mean)),
        )
        if min(gains) > _OTHER_SCALE or max(gains) < 1 / _OTHER_SCALE:
            resampling = resampling._replace(weights=resampling.weights * gains[1])
        return cls(resampling, old_mean, new_mean, np.zeros(3 * (_DEGREE + 1)))

    @classmethod
    def in_full(cls, resampling: Interpolation, old: Floats, new: Floats) -> Self:
        plain = cls.of_means(resampling, old, new)
        change = new - plain(old)
        # Both instruments are noisy, and taking either as exact would find a gain that is not
        # there. So the change is regressed on the spectrum half way between them.
        between = plain.resampling(old - plain.old_mean) + change / 2
        effects, change = narrow_part(_effects(between)), narrow_part(change)
        noise = gaussian_filter1d(np.square(change).mean(axis=0), change.shape[1] / 50)
        if not noise.any():
            return plain
        weights = 1 / np.sqrt(noise + 0.05 * np.median(noise) + 1e-9 * noise.max())
        design = (effects * weights).reshape(len(effects), -1)
        gram = design @ design.T
        ridge = np.diag(_RIDGE * gram.diagonal() + 1e-12 * gram.max() + np.finfo(float).tiny)
        constants = np.linalg.solve(gram + ridge, design @ (change * weights).ravel())
        return replace(plain, constants=constants / max(1 - constants[0] / 2, 0.1))

    def __call__(self, old: Floats) -> Floats:
        deviations = self.resampling(old - self.old_mean)
        factors = self.constants.reshape(3, -1) @ _curves(deviations.shape[1])
        changes = np.einsum("kc,knc->nc", factors, _derivatives(deviations))
        return np.asarray(self.new_mean + deviations + changes)


def bridge(axis: Floats, target: Floats) -> tuple[Interpolation, Bools]:
    """From `axis` to `target`, and the targets that it reaches. Others take the nearest channel."""
    found = interpolation(axis, target, np.ones(len(axis), dtype=np.bool_))
    weights = np.where(found.covered[:, None], found.weights, np.eye(found.weights.shape[1])[0])
    return found._replace(weights=weights), found.covered


def _height(spectra: Floats) -> float:
    return float(np.median(np.abs(narrow_part(spectra)))) + 1e-30


def _curves(channels: int) -> Floats:
    return np.asarray(legvander(np.linspace(-1, 1, channels), _DEGREE).T)


def _derivatives(deviations: Floats) -> Floats:
    slopes = np.gradient(gaussian_filter1d(deviations, 1, mode="nearest"), axis=1)
    return np.array([deviations, slopes, np.gradient(slopes, axis=1)])


def _effects(deviations: Floats) -> Floats:
    """What each constant does: (constants, n, channels)."""
    each = _derivatives(deviations)[:, None] * _curves(deviations.shape[1])[:, None]
    return np.asarray(each.reshape(-1, *deviations.shape))


def narrow_part(rows: Floats) -> Floats:
    """The bands of spectra (..., channels), without their baseline and their noise."""
    broad = gaussian_filter1d(rows, max(_BROAD * rows.shape[-1], 3), mode="nearest")
    return np.asarray(gaussian_filter1d(rows, 1.5, mode="nearest") - broad)
