"""The latest spectrum against the calibration's, as the page draws it."""

import math

import numpy as np
from msgspec import Struct

from nirstream.model.model import Model
from nirstream.monitor.spectrum import ScoredSpectrum

_MOST_CHANNELS = 1000
_UNFAMILIAR_SPREADS = 4


class SpectrumView(Struct, frozen=True):
    """Absorbance on a rising axis. `low` and `high` are the calibration's envelope.

    A change of shape can hide within the envelope, so `unfamiliar` marks the channels behind a
    Q that is over its limit. `q` and `t2` are this very spectrum's, as shares of their limits.
    """

    unit: str
    axis: list[float]
    current: list[float] | None
    low: list[float] | None
    high: list[float] | None
    unfamiliar: list[bool]
    q: float | None
    t2: float | None


def spectrum_view(model: Model, current: ScoredSpectrum | None) -> SpectrumView:
    if current and current.model:  # a line that is collecting learns its axis from the spectra
        model = current.model
    axis, screening = model.positions, model.screening
    absorbance = current.absorbance if current else None
    unfamiliar = np.zeros(len(axis), np.bool_)
    if current and screening and current.q > screening.q_limit:
        residual = screening.residuals(np.array([absorbance], np.float64), axis)[0]
        usual = _UNFAMILIAR_SPREADS * np.array(screening.residual_spread)
        unfamiliar[screening.pretreatment.channels(axis)] = np.abs(residual) > usual
    shown = np.argsort(axis)[:: math.ceil(len(axis) / _MOST_CHANNELS) or 1]
    return SpectrumView(
        unit=model.axis_unit,
        axis=axis[shown].tolist(),
        current=None if absorbance is None else absorbance[shown].tolist(),
        low=[screening.envelope_low[i] for i in shown] if screening else None,
        high=[screening.envelope_high[i] for i in shown] if screening else None,
        unfamiliar=unfamiliar[shown].tolist(),
        q=current.q / screening.q_limit if current and screening else None,
        t2=current.t2 / screening.t2_limit if current and screening else None,
    )
