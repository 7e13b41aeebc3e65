"""An analyte for the new instrument that gives the numbers which the old one gave.

Each of its dot products is learnt by a ridge regression, from converted spectra of the calibration
to what the old one made of the originals. The regression must also resist what the conversion
missed of the shared samples. A curve and a head then apply unchanged.

A few samples cannot tell the best of many ways, so all are blended, by how well each gives the old
numbers for shared samples that it has not seen. They differ in the conversion, in the penalty, and
in whether they start from nothing or from the old coefficients.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from nirstream.calibration.inputs import FitOptions
from nirstream.calibration.methods.candidates import pretreatments
from nirstream.calibration.methods.disturbances import response
from nirstream.calibration.methods.views import Views
from nirstream.calibration.transfer.conversion import Conversion, bridge
from nirstream.calibration.transfer.shared import Instrument, Shared
from nirstream.model.analyte import Analyte
from nirstream.model.arrays import Floats, Ints
from nirstream.model.axis import same_axis
from nirstream.model.folding import folded_terms
from nirstream.model.leverage import Leverage
from nirstream.model.model import Model
from nirstream.model.pretreatment import Pretreatment
from nirstream.model.provenance import FitSettings
from nirstream.model.record import floats
from nirstream.model.term import Projection, Term

_FILTERS = ((7, 0), (15, 1), (21, 2))
_CHANNELS = 120
_PENALTIES = np.geomspace(1e-7, 1e-2, 6)

# The shared samples alone would be fitted too closely, so the penalties are then this much greater.
_ALONE = 1000.0


class Imitation(NamedTuple):
    """`gap` is the RMS of the old predictions less the new, on shared rows that were held out."""

    analyte: Analyte
    gap: float


def imitate(
    model: Model, analyte: Analyte, spectra: Floats, shared: Shared, settings: FitSettings
) -> Imitation:
    """`spectra` are absorbance like the calibration's, and `settings` hold on the new axis."""
    lesson = _Lesson.of(model, analyte, spectra, shared, settings)
    outs = [shared.folds == fold for fold in np.unique(shared.folds)]
    fits = [lesson.ways(shared.old[~out], shared.new[~out]) for out in outs]
    squares = np.empty((len(shared.new), *fits[0].shape[:2]))
    for out, ways in zip(outs, fits, strict=True):
        values = np.einsum("wpf,nf->nwp", ways, lesson.inputs(shared.new[out]))
        squares[out] = np.square(values - lesson.old.values(shared.old[out])[:, None])

    # The blend is a choice too, so each fold is predicted with that of the others.
    gaps = _predict(analyte, shared.old, model.positions)
    for out, ways in zip(outs, fits, strict=True):
        unseeing = lesson.analyte(_blend(ways, squares[~out]))
        gaps[out] -= _predict(unseeing, shared.new[out], shared.instrument.axis)
    final = lesson.analyte(_blend(lesson.ways(shared.old, shared.new), squares))
    return Imitation(final, float(np.sqrt(np.square(gaps).mean())))


class _Reader:
    """Several projections, folded for reading many spectra."""

    def __init__(self, projections: Sequence[Projection], axis: Floats) -> None:
        self.projections, self._axis = projections, axis
        self._weights: dict[Pretreatment, Floats] = {}
        for column, projection in enumerate(projections):
            for scatter, weights in folded_terms(projection, axis).items():
                empty = np.zeros((len(scatter.channels(axis)), len(projections)))
                self._weights.setdefault(scatter, empty)[:, column] = weights[
                    scatter.channels(axis)
                ]

    def values(self, spectra: Floats) -> Floats:
        """(n, projections)."""
        values = np.tile([each.intercept for each in self.projections], (len(spectra), 1))
        for scatter, weights in self._weights.items():
            values = values + scatter.apply(spectra, self._axis) @ weights
        return values


@dataclass(frozen=True, eq=False)
class _Lesson:
    """`old` reads the analyte's projections on the old axis, and `carried` on the new one."""

    teacher: Analyte
    spectra: Floats
    axes: tuple[Floats, Floats]
    views: Views
    old: _Reader
    carried: _Reader

    @classmethod
    def of(
        cls, model: Model, analyte: Analyte, spectra: Floats, shared: Shared, settings: FitSettings
    ) -> "_Lesson":
        instrument, head = shared.instrument, analyte.head
        axes, axis = (model.positions, instrument.positions), instrument.axis
        projections = [analyte.score, *((head.trend, *head.inputs) if head else ())]
        carried = [_carried(each, model.positions, instrument) for each in projections]
        kept = Pretreatment(ranges=instrument.ranges).channels(axis)
        columns: Ints = np.arange(0, len(kept), max(len(kept) // _CHANNELS, 1))
        if settings.max_channels and analyte.channels:
            selected = model.positions[sorted(analyte.channels), None]
            columns = np.unique(np.abs(instrument.positions[kept] - selected).argmin(axis=1))
            if carried != projections:
                carried = [Projection(intercept=0.0, terms=())] * len(projections)
        options = FitOptions(pretreatment=settings.pretreatment, ranges=instrument.ranges)
        offered = pretreatments(axis, options, _FILTERS)
        converted = Conversion.of_means(bridge(*axes)[0], shared.old, shared.new)(
            np.vstack([spectra, shared.old])
        )
        views = Views.learn([p for p in offered if p.savgol] or offered, converted, axis, columns)
        readers = _Reader(projections, model.positions), _Reader(carried, axis)
        return cls(analyte, spectra, axes, views, *readers)

    def inputs(self, new: Floats) -> Floats:
        """The views' features, then each carried projection's value, then 1."""
        return np.hstack(
            [self.views.features(new), self.carried.values(new), np.ones((len(new), 1))]
        )

    def ways(self, old: Floats, new: Floats) -> Floats:
        """Coefficients (ways, projections, inputs), from these shared rows."""
        resampling, spectra = bridge(*self.axes)[0], np.vstack([self.spectra, old])
        wanted, found = self.old.values(spectra), []
        penalties = _PENALTIES if len(self.spectra) else _ALONE * _PENALTIES
        for learn in (Conversion.of_means, Conversion.in_full):
            convert = learn(resampling, old, new)
            converted, missed = convert(spectra), (new - convert(old)) / np.sqrt(len(old) - 1)
            moves = response(self.inputs, converted.mean(axis=0), missed)
            found.append(_ridges(self.inputs(converted)[:, :-1], moves[:, :-1], wanted, penalties))
        return np.vstack(found)

    def analyte(self, coefs: Floats) -> Analyte:
        """From coefficients (projections, inputs)."""
        count = len(coefs)
        score, *in_head = (
            self.views.projection(row[: -count - 1], float(row[-1])).plus(
                start.scaled(float(row[index - count - 1]), 0)
            )
            for index, (row, start) in enumerate(zip(coefs, self.carried.projections, strict=True))
        )
        head = self.teacher.head
        if head:
            head = replace(head, trend=in_head[0], inputs=tuple(in_head[1:]))
        return replace(
            self.teacher,
            intercept=score.intercept,
            terms=score.terms,
            head=head,
            leverage=Leverage(),
        )


def _ridges(inputs: Floats, moves: Floats, wanted: Floats, penalties: Floats) -> Floats:
    """Coefficients (ways, projections, inputs + 1) that give `wanted` and resist the `moves`."""
    count, means, level = wanted.shape[1], inputs.mean(axis=0), wanted.mean(axis=0)
    rows = np.vstack([(inputs - means) / np.sqrt(len(inputs)), moves])
    targets = np.vstack([(wanted - level) / np.sqrt(len(inputs)), np.zeros((len(moves), count))])
    features, carried = rows[:, :-count], rows[:, -count:]
    own = carried[: len(inputs)]
    slopes = (own * targets[: len(inputs)]).sum(axis=0) / (np.square(own).sum(axis=0) + 1e-300)
    squares, vectors = np.linalg.eigh(features @ features.T)
    ways = []
    for share in (np.zeros(count), slopes):
        along = vectors.T @ (targets - share * carried)
        for penalty in penalties:
            duals = vectors @ (along / (squares.clip(0)[:, None] + penalty))
            coefs = np.hstack([duals.T @ features, np.diag(share)])
            ways.append(np.column_stack([coefs, level - coefs @ means]))
    return np.array(ways)


def _blend(ways: Floats, squares: Floats) -> Floats:
    """For each projection, by its held-out RMSE^-4. `squares` is (n, ways, projections)."""
    errors = squares.mean(axis=0) + np.finfo(float).tiny
    shares = (errors.min(axis=0) / errors) ** 2
    return np.asarray(np.einsum("wp,wpf->pf", shares / shares.sum(axis=0), ways))


def _carried(projection: Projection, axis: Floats, instrument: Instrument) -> Projection:
    """What reads a new spectrum as `projection` would, were it interpolated to the old `axis`."""
    if same_axis(instrument.axis, axis):
        return projection
    (sources, shares), reached = bridge(instrument.positions, axis)
    kept, terms = Pretreatment(ranges=instrument.ranges).channels(instrument.axis), []
    for scatter, weights in folded_terms(projection, axis).items():
        spread = shares * (weights * reached)[:, None]
        moved = np.bincount(sources.ravel(), spread.ravel(), len(instrument.axis))
        channels = kept[moved[kept] != 0]
        pretreatment = Pretreatment(
            ranges=instrument.ranges, scatter="none" if scatter.scatter == "none" else "snv"
        )
        terms.append(
            Term(
                pretreatment=pretreatment,
                channels=tuple(channels.tolist()),
                coefficients=floats(moved[channels]),
            )
        )
    return replace(projection, terms=tuple(terms))


def _predict(analyte: Analyte, spectra: Floats, axis: Floats) -> Floats:
    bare = replace(analyte, leverage=Leverage())
    return Model(axis=floats(axis), analytes=(bare,)).predict(spectra)[:, 0]
