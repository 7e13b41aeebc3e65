"""From a change in a standard's spectrum to the move that it implies for the product's numbers.

A standard looks nothing like the product, so what a model predicts for it means nothing. Instead

    scan - baseline = gain * baseline + sum(sizes * derivatives of the baseline) + film

is solved for the standard, and the same is then done to typical spectra of the product. A film adds
the same absorbance to anything behind it. A gain, a slipped axis or a lost resolution acts on a
spectrum's own shape, and polystyrene's would be nonsense on the product's.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from nirstream.errors import InputError
from nirstream.model.alignment import TargetAxis, align
from nirstream.model.arrays import Floats

if TYPE_CHECKING:
    from nirstream.model.model import Model
    from nirstream.model.screening import Screening

# Sizes that the gain, and each other shape, seldom pass. They hold the fit back where a standard
# has too little shape to tell.
_USUAL_GAIN, _USUAL = 0.02, 1.0

# The rows of `_shapes` for a shift, a blur, and their change along the axis. Each group counts only
# if its chi-squared passes `_PROOF`: by chance it would take in part of a film.
_GROUPS = [1, 3], [2, 4], [5, 6, 7, 8]
_PROOF = 60.0

# With fewer channels, all of a change is taken as a film.
_FEWEST_CHANNELS = 32

_ROUNDS = 7

# What is left over is pooled within this part of the axis, and over so many frequencies each way.
_STRETCHES, _NEIGHBOURS = 20, 5

_COMPONENTS = 3


class StandardScan(NamedTuple):
    """A standard's absorbance (channels,) or (scans, channels), on the instrument's own axis."""

    axis: Floats
    absorbance: Floats

    def on(self, axis: Floats) -> Floats:
        """With NaN where it does not reach."""
        if len(axis) == len(self.axis) and np.array_equal(self.axis, np.arange(len(axis)) + 1):
            return self.absorbance  # mere channel numbers, from before the line had a model
        target = TargetAxis(axis, needed=np.zeros(len(axis), np.bool_))
        try:
            return align(self.absorbance, self.axis, target, resample=True)
        except InputError:
            return np.full((*self.absorbance.shape[:-1], len(axis)), np.nan)


def typical_spectra(screening: "Screening", axis: Floats) -> Floats:
    """The calibration's mean absorbance, and one SD to each side along its main components."""
    low, high = np.array(screening.envelope_low), np.array(screening.envelope_high)
    middle = low + np.interp(screening.level, [low.mean(), high.mean()], [0, 1]) * (high - low)
    kept, centre = screening.pretreatment.channels(axis), np.array(screening.centre)
    steps = (np.sqrt(screening.variances)[:, None] * screening.loadings)[:_COMPONENTS]
    # The screening's spectra are scatter-corrected, and its envelope tells their true size.
    size = middle[kept].std() / centre.std() if centre.std() else 1.0
    shapes = np.vstack([centre, centre + steps, centre - steps]) - centre.mean()
    spectra = np.tile(middle, (len(shapes), 1))
    spectra[:, kept] = middle[kept].mean() + size * shapes
    return spectra


def implied_moves(
    model: "Model", typical: Floats, baseline: StandardScan, scan: StandardScan
) -> Floats:
    """For each analyte, the mean move of `typical` spectra (n, channels). NaN if it is unknown."""
    before, after = baseline.on(model.positions), scan.on(model.positions)
    known = np.isfinite(before + after)
    if (model.read_channels & ~known).any() or not known.any():
        return np.full(len(model.analytes), np.nan)
    channels = np.arange(len(known))
    before, after = (np.interp(channels, channels[known], each[known]) for each in (before, after))
    shapes = _shapes(before)
    sizes = _sizes(after - before, shapes)
    film = after - before - sizes @ shapes
    # A standard with less shape than the product tells too little to be magnified.
    with np.errstate(all="ignore"):
        sizes *= np.fmin(shapes.std(axis=1) / _shapes(typical[0]).std(axis=1), 1)
    changed = typical + film + [sizes @ _shapes(spectrum) for spectrum in typical]
    return predictions(model, changed) - predictions(model, typical)


def predictions(model: "Model", absorbance: Floats) -> Floats:
    """Their mean, for each analyte."""
    return np.asarray(model.score(absorbance, "absorbance").values.mean(axis=0))


def _shapes(spectrum: Floats) -> Floats:
    """What a gain adds, and a shift and a blur that vary along the axis: (shapes, channels)."""
    slope, bend = np.gradient(spectrum), _bend(spectrum)
    along = np.linspace(-1, 1, len(spectrum))
    derivatives = [slope, bend, _bend(slope), _bend(bend)]
    return np.array([spectrum - spectrum.mean(), *derivatives, *(along * derivatives)])


def _bend(values: Floats) -> Floats:
    return np.pad(np.diff(values, 2), 1)


def _sizes(change: Floats, shapes: Floats) -> Floats:
    """How much of each shape is in the change."""
    sizes, chosen = np.zeros(len(shapes)), [0]
    if len(change) < _FEWEST_CHANNELS:
        return sizes
    for group in _GROUPS:
        found, covariance = _fit(change, shapes[chosen + group])
        own = slice(len(chosen), None)
        if found[own] @ np.linalg.pinv(covariance[own, own]) @ found[own] > _PROOF:
            chosen += group
    sizes[chosen] = _fit(change, shapes[chosen])[0]
    return sizes


def _fit(change: Floats, shapes: Floats) -> tuple[Floats, Floats]:
    """Least squares on the second differences, and its covariance.

    A stretch of the axis, and then a frequency, counts for less as more is left over near it. So
    neither a film's bands, nor a smooth haze, nor noise is taken for one of the shapes.
    """
    rows = np.diff(np.vstack([change, shapes]), 2)
    prior = np.diag(np.array([_USUAL_GAIN, *[_USUAL] * (len(shapes) - 1)]) ** -2)
    sizes, channels = np.zeros(len(shapes)), rows.shape[1]
    for step in range(_ROUNDS):
        left = _power(rows[0] - sizes @ rows[1:], channels // _STRETCHES) if step else 1
        taper = np.hanning(channels + 2)[1:-1] / (left + np.median(left))
        waves = _cosines(rows * np.sqrt(taper / taper.max()))
        weighted = waves[1:] / _power(waves[0] - sizes @ waves[1:], _NEIGHBOURS)
        covariance = np.linalg.pinv(weighted @ waves[1:].T + prior, hermitian=True)
        sizes = covariance @ weighted @ waves[0]
    return sizes, covariance


def _power(values: Floats, reach: int) -> Floats:
    """The mean square within `reach` of each, and never 0."""
    window = np.hanning(2 * reach + 3)[1:-1]
    squares = np.pad(values**2, reach, "symmetric")
    return np.convolve(squares, window / window.sum(), "valid") + 1e-18


def _cosines(values: Floats) -> Floats:
    """The cosine transform of each row."""
    count = values.shape[1]
    mirrored = np.fft.rfft(np.hstack([values, values[:, ::-1]]))[:, :count]
    return np.asarray((mirrored * np.exp(-0.5j * np.pi * np.arange(count) / count)).real)
