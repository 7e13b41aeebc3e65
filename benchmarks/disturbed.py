"""Faults of an instrument, each as a function of absorbance spectra and a size from 0 to about 1.

They are written apart from the disturbances that a fit is told of, and most are of other shapes.
"""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d


def _added(shape):
    def fault(spectra, size):
        position = np.linspace(0, 1, spectra.shape[1])
        return spectra + size * 0.3 * np.median(np.ptp(spectra, axis=1)) * shape(position)

    return fault


def band(centre, width):
    return _added(lambda position: np.exp(-0.5 * ((position - centre) / width) ** 2))


def fringes(count):
    return _added(lambda position: 0.2 * np.sin(2 * np.pi * count * position + 1))


def shift_and_stretch(spectra, size):
    channels = np.arange(spectra.shape[1])
    moved = channels + size * 10 * (0.5 + channels / len(channels))
    return CubicSpline(channels, spectra, axis=1)(moved.clip(0, channels[-1]))


def lower_resolution(spectra, size):
    """Size is the variance of the blur, in 25 square channels."""
    if size < 0.04:  # narrower than a channel
        return spectra + size / 0.04 * (lower_resolution(spectra, 0.04) - spectra)
    return gaussian_filter1d(spectra, 5 * np.sqrt(size), axis=1, mode="nearest")


def stray_light(spectra, size):
    return -np.log10(10**-spectra + size * 0.5 * np.median(10**-spectra))


def noise(spectra, size):
    rng = np.random.default_rng(0)
    return spectra + size * 0.05 * np.median(np.ptp(spectra, axis=1)) * rng.normal(
        size=spectra.shape
    )


FAULTS = {
    "bands": [band(0.25, 0.02), band(0.55, 0.05), band(0.8, 0.01), band(0.7, 0.12)],
    "fringes": [fringes(6.3), fringes(17.7)],
    "shift": [shift_and_stretch],
    "resolution": [lower_resolution],
}
OTHER_FAULTS = {
    "detector step": [_added(lambda position: position > 0.45)],
    "tilt": [_added(lambda position: 3 * position)],
    "stray light": [stray_light],
    "noise": [noise],
}
