"""Channels without a value: a dead pixel, a saturated one, or one that an instrument lacks."""

import numpy as np

from nirstream.model.arrays import ABSURD, Floats
from nirstream.model.model import Model, Scores
from nirstream.model.quantity import Quantity, to_absorbance


def score_with_gaps(
    spectra: Floats, quantity: Quantity | None, model: Model
) -> tuple[Floats, Scores]:
    """The absorbance and scores of spectra (n, channels) that may lack what nothing reads."""
    absorbance = to_absorbance(spectra, quantity or model.quantity)
    scores = model.score(absorbance, "absorbance")
    if model.reads_all or scores.usable.all():
        return absorbance, scores
    absorbance = _fill_unread(absorbance, model)
    return absorbance, model.score(absorbance, "absorbance")


def first_missing(absorbance: Floats, model: Model) -> str:
    """Where one spectrum first lacks a value, in words. Empty if it lacks none."""
    missing = np.flatnonzero(~(np.abs(absorbance) < ABSURD))
    return f"{model.axis[missing[0]]:g} {model.axis_unit}".strip() if len(missing) else ""


def _fill_unread(absorbance: Floats, model: Model) -> Floats:
    """With the calibration's typical absorbance, moved to the level of the other channels.

    That changes no prediction, and leaves the mean level much as it would have been.
    """
    missing, typical = ~(np.abs(absorbance) < ABSURD), np.zeros(len(model.axis))
    if screening := model.screening:
        typical = np.add(screening.envelope_low, screening.envelope_high) / 2
    above = np.where(missing, 0, absorbance - typical).sum(axis=1, keepdims=True)
    known = np.maximum((~missing).sum(axis=1, keepdims=True), 1)
    return np.where(missing & ~model.read_channels, typical + above / known, absorbance)
