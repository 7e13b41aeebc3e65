"""The scans that the new instrument would have made of the calibration's samples.

Each is a converted spectrum, plus what the conversion missed of one shared scan. Held out by that
scan's fold, it differs from the rest as a real scan will. So limits that are set on them hold.
"""

from dataclasses import replace

import numpy as np

from nirstream.calibration.inputs import CalibrationSet
from nirstream.calibration.stand_ins import unexplained
from nirstream.calibration.transfer.conversion import Conversion, bridge
from nirstream.calibration.transfer.shared import Shared
from nirstream.model.arrays import Floats, Ints
from nirstream.model.model import Model


class NewScans:
    """`strange` are the shared rows that are outliers to the old model."""

    def __init__(self, model: Model, shared: Shared) -> None:
        self._model, self._shared = model, shared
        resampling, _ = bridge(model.positions, shared.instrument.positions)
        self._convert = Conversion.in_full(resampling, shared.old, shared.new)
        self.strange = model.score(shared.old, "absorbance").outlier

    def of(self, spectra: Floats, *, drawn: bool = False) -> tuple[Floats, Ints]:
        """Scans and their folds, from old absorbance spectra. Without any, the shared scans."""
        shared, old = self._shared, self._shared.old
        if not len(spectra):
            return shared.new, shared.folds
        if drawn:  # they lack the product's finer variety, which sound shared samples can lend
            old = old - unexplained(self._model, old) * ~self.strange[:, None]
        missed = shared.new - self._convert(old)
        lent = np.random.default_rng(0).permutation(len(spectra)) % len(missed)
        return self._convert(spectra) + missed[lent], shared.folds[lent]

    def of_data(self, data: CalibrationSet) -> CalibrationSet:
        """With their reference values, for a later refit."""
        instrument = self._shared.instrument
        return replace(
            data,
            axis=instrument.axis,
            axis_unit=instrument.axis_unit,
            quantity="absorbance",
            spectra=self.of(data.absorbance_on(self._model.positions))[0],
            source=f"{data.source}, converted",
        )
