"""What an instrument reports, and its conversion to absorbance."""

from typing import Literal, TypeAlias

import numpy as np

from nirstream.model.arrays import Floats

Quantity: TypeAlias = Literal["absorbance", "reflectance", "reflectance_percent"]

# Noise takes a dark channel to zero or below, where there is no logarithm. It counts as
# absorbance 6, which screening flags if the model uses that channel.
_NO_LIGHT, _DARKEST = 1e-9, 1e-6


def to_absorbance(spectra: Floats, quantity: Quantity) -> Floats:
    """log10(1 / R). Transmittance converts as reflectance does. Infinities become NaN."""
    if quantity == "absorbance":
        return spectra
    fraction = spectra / 100 if quantity == "reflectance_percent" else spectra
    light = np.where(fraction > _NO_LIGHT, fraction, _DARKEST)
    return np.where(np.isfinite(fraction), -np.log10(light), np.nan)


def from_absorbance(spectra: Floats, quantity: Quantity) -> Floats:
    if quantity == "absorbance":
        return spectra
    return 10**-spectra * (100 if quantity == "reflectance_percent" else 1)
