"""What a fit gives back: the model, and the evidence for it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from nirstream.calibration.validation.validate import Validation
from nirstream.model.arrays import Bools, Floats, Ints
from nirstream.model.model import Model
from nirstream.model.provenance import Method


@dataclass(frozen=True, eq=False)
class Fitted:
    """One method's result for one analyte. `model` holds that analyte alone, without screening.

    `held_out` (rows,) predicts each of `AnalyteFit.rows` from the other folds, with settings that
    were also chosen without its fold. `press` and `rmsecv` cover the trusted rows.
    """

    method: Method
    settings: str
    model: Model
    held_out: Floats
    press: float
    rmsecv: float

    @property
    def nsiv(self) -> int:
        """The number of selected channels."""
        return len(self.model.analytes[0].channels)


@dataclass(frozen=True)
class Distrusted:
    """A row of the calibration set that the fit left out, and why."""

    row: int
    id: str
    reason: str


@dataclass(frozen=True, eq=False)
class PathTrace:
    """EN's or AEN's solutions along descending `l1s`, at its chosen pretreatment, l2 and gamma.

    `coefficients` (l1s, channels) are those of standardised channels, for the `channels` of the
    axis that are ever selected. `mse` and its standard error `mse_error` are cross-validated.
    `chosen` indexes `l1s`. EN's gamma is 0.
    """

    method: Method
    l1s: Floats
    l2: float
    gamma: float
    channels: Ints
    coefficients: Floats
    mse: Floats
    mse_error: Floats
    chosen: int


@dataclass(frozen=True, eq=False)
class AnalyteFit:
    """`rows` index the set's usable spectra that have a `reference` value for this analyte.

    `trusted` (rows,) is False for those in `distrusted`. `comparisons` are EN and PLS, unless
    chosen, on the same rows and folds.
    """

    name: str
    rows: Ints
    reference: Floats
    trusted: Bools
    distrusted: tuple[Distrusted, ...]
    chosen: Fitted
    comparisons: tuple[Fitted, ...]
    paths: tuple[PathTrace, ...]

    @property
    def trusted_rows(self) -> Ints:
        """The rows of the set that the model was fitted on."""
        return np.compress(self.trusted, self.rows)


@dataclass(frozen=True, eq=False)
class Calibration:
    """`analytes` follow the model's order. `faults` say why each is no good, or are None.

    `notes` tell the user what the fit made of the data.
    """

    model: Model
    analytes: tuple[AnalyteFit, ...]
    faults: Mapping[str, str | None]
    test: Validation | None
    notes: tuple[str, ...]
