"""A calibration, and the one way to score spectra with it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from nirstream.errors import InputError
from nirstream.model import kernels
from nirstream.model.alignment import TargetAxis
from nirstream.model.analyte import Analyte
from nirstream.model.arrays import Bools, Floats
from nirstream.model.axis import check_axis
from nirstream.model.folding import Folded, fold, is_finite
from nirstream.model.identity import model_id, predictor_id
from nirstream.model.leverage import Leverage
from nirstream.model.pretreatment import Ranges
from nirstream.model.provenance import FitSettings, KeptData, Provenance, apparent_settings
from nirstream.model.quantity import Quantity, to_absorbance
from nirstream.model.record import Record, require
from nirstream.model.screening import Screening, kinks

MAX_ANALYTES = 100

_MUCH_NOISIER = 2.0


@dataclass(frozen=True, slots=True)
class Scores:
    """`values`, `widening` and `unsure` are (spectra, analytes), and the rest (spectra,).

    A value's 95% interval is its `widening` times `Analyte.interval`. It is `unsure` where that
    has grown too far for the value to be used.

    `level` is the mean absorbance. T2 and Q are NaN for a model without screening, and with the
    values for an unusable spectrum: one that is flat or not finite. An `outlier` is past the
    limit on T2 or Q, far from the calibration's level, predicted far beyond its range, unsure for
    every analyte, or has a spike that could move a prediction by more than its interval.
    """

    values: Floats
    widening: Floats
    unsure: Bools
    level: Floats
    t2: Floats
    q: Floats
    outlier: Bools

    @property
    def usable(self) -> Bools:
        usable: Bools = ~np.isnan(self.values[:, 0])
        return usable


class Model(Record, frozen=True, kw_only=True, dict=True):
    """Analytes computed from spectra of `quantity` on `axis`."""

    axis: tuple[float, ...]
    axis_unit: str = ""
    quantity: Quantity = "absorbance"
    analytes: tuple[Analyte, ...]
    screening: Screening | None = None
    provenance: Provenance = Provenance()

    def __post_init__(self) -> None:
        check_axis(self.positions)
        require(1 <= len(self.analytes) <= MAX_ANALYTES, f"expected 1 to {MAX_ANALYTES} analytes")
        require(
            len({name.casefold() for name in self.names}) == len(self.analytes),
            "analytes' names must differ",
        )
        with np.errstate(all="ignore"):
            finite = is_finite(self._screened)
        require(finite, "the model's numbers must be finite")
        if kept := self.provenance.kept:
            require(
                len(kept.absorbance) == 4 * len(kept.ids) * len(self.axis),
                "the kept data need one spectrum on the model's axis for each id",
            )

    def with_data(self, kept: KeptData | None) -> "Model":
        """The same model, with these calibration data or with none."""
        if kept is self.provenance.kept:
            return self
        return replace(self, provenance=replace(self.provenance, kept=kept))

    @cached_property
    def id(self) -> str:
        """Twelve hex digits that stand for all but the provenance, in every version."""
        return model_id(self)

    @cached_property
    def predictors(self) -> Mapping[str, str]:
        """For each analyte's name, twelve hex digits that stand for just what decides its number.

        Evidence belongs to a predictor, so it outlives a change to anything else in the model.
        """
        return {analyte.name: predictor_id(self.axis, analyte) for analyte in self.analytes}

    @cached_property
    def positions(self) -> Floats:
        """The axis as an array."""
        return np.array(self.axis, dtype=np.float64)

    @cached_property
    def read_channels(self) -> Bools:
        """Those on which a prediction, its interval or the screening depends."""
        folded = self._screened
        readers = np.vstack([folded.weights, folded.leverage_weights, folded.masks[1:]])
        return np.asarray(readers.any(axis=0))

    @cached_property
    def reads_all(self) -> bool:
        return bool(self.read_channels.all())

    @cached_property
    def target(self) -> TargetAxis:
        """What a spectrum must cover to be scored."""
        return TargetAxis(self.positions, self.axis_unit, self.read_channels, self.quantity)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(analyte.name for analyte in self.analytes)

    def analyte(self, name: str) -> Analyte:
        """The analyte of this name, in any letter case."""
        for analyte in self.analytes:
            if analyte.name.casefold() == name.casefold():
                return analyte
        raise InputError(f"the model has no analyte {name!r}, only {', '.join(self.names)}")

    @property
    def ranges(self) -> Ranges:
        """The parts of the axis that the calibration was given. None means all."""
        parts = (self.screening,) if self.screening else self.analytes[0].terms
        return parts[0].pretreatment.ranges if parts else ()

    @property
    def fit_settings(self) -> FitSettings:
        """Those that a refit keeps."""
        origin = self.provenance
        return origin.settings or apparent_settings(origin.method, self.analytes, self.ranges)

    def predict(self, spectra: ArrayLike) -> Floats:
        """Predictions (spectra, analytes). One spectrum gives one row; an unusable one, NaN."""
        values: Floats = kernels.score(self._absorbance(spectra, self.quantity), *self._bare)[0]
        return values

    @cached_property
    def numbered(self) -> bool:
        """Whether nothing has said where the channels lie, so that they only count from 1."""
        return self.axis == tuple(range(1, len(self.axis) + 1))

    def score(self, spectra: ArrayLike, quantity: Quantity | None = None) -> Scores:
        """Predictions with screening. `quantity` is the spectra's, where it is not the model's."""
        absorbance = self._absorbance(spectra, quantity or self.quantity)
        values, widening, unsure, found = kernels.score(absorbance, *self._screened)
        return Scores(
            values, widening, unsure, found["level"], found["t2"], found["q"], found["outlier"]
        )

    def spike(self, absorbance: Floats) -> float | None:
        """Where on the axis one spectrum has a spike that makes it an outlier, if it does."""
        if not (screening := self.screening):
            return None
        axis, kept = self.positions, screening.pretreatment.channels(self.positions)
        sizes = kinks(screening.centred(absorbance[None], axis), kept, len(axis))[0]
        spikes = sizes * (sizes * self._screened.spike_weights > 1)
        return float(axis[spikes.argmax()]) if spikes.any() else None

    def noise_advice(self, absorbance: Floats) -> str | None:
        """What to say of spectra (n, channels) that are much noisier than the calibration's."""
        ratio = self.screening.noise_ratio(absorbance, self.positions) if self.screening else 1
        if ratio < _MUCH_NOISIER:
            return None
        return (
            f"they are {ratio:.0f} times as noisy as the calibration's. If that was made from mean "
            "spectra, `average` as many scans here, or calibrate on single ones"
        )

    def _absorbance(self, spectra: ArrayLike, quantity: Quantity) -> Floats:
        # Read-only arrays are another type to numba, and would be compiled for separately.
        array = np.array(spectra, dtype=np.float64, order="C", copy=None, ndmin=2)
        if array.ndim != 2 or array.shape[1] != len(self.axis):
            raise InputError(
                f"expected spectra of {len(self.axis)} channels, got an array of {array.shape}"
            )
        return to_absorbance(array if array.flags.writeable else array.copy(), quantity)

    @cached_property
    def _screened(self) -> Folded:
        return fold(self.positions, self.analytes, self.screening)

    @cached_property
    def _bare(self) -> Folded:
        """Only what the values need."""
        return fold(self.positions, [replace(a, leverage=Leverage()) for a in self.analytes], None)
