"""What goes wrong with an instrument's optics, as changes to absorbance spectra."""

from collections.abc import Callable
from functools import partial

import numpy as np

from nirstream.model.arrays import Floats


def foul(spectra: Floats, size: float, centre: float = 0.4, width: float = 0.04) -> Floats:
    """A film on the window: a band of its own, and more scatter towards one end.

    At size 1 the band is as high as a tenth of each spectrum's range. Its `centre` and `width` are
    shares of the axis.
    """
    position = np.linspace(0, 1, spectra.shape[-1])
    film = np.exp(-0.5 * ((position - centre) / width) ** 2) + 0.5 * (1 - position)
    fouled: Floats = spectra + size * 0.1 * np.ptp(spectra, axis=-1, keepdims=True) * film
    return fouled


def fade(spectra: Floats, size: float) -> Floats:
    """An ageing lamp. At size 1 it gives half its light at one end, and 60% at the other."""
    faded: Floats = spectra - size * np.log10(np.linspace(0.5, 0.6, spectra.shape[-1]))
    return faded


def shift(spectra: Floats, size: float) -> Floats:
    """A wavelength scale that has slipped by `size` channels."""
    channels = np.arange(spectra.shape[-1])
    return np.apply_along_axis(lambda row: np.interp(channels + size, channels, row), -1, spectra)


OPTICAL: dict[str, Callable[[Floats, float], Floats]] = {
    "fouling": foul,
    "narrow-band": partial(foul, centre=0.8, width=0.02),
    "lamp-fade": fade,
    "wavelength-shift": shift,
}
