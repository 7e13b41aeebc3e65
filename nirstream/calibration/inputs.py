"""What a fit is given."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from typing import get_args

import numpy as np

from nirstream.calibration.batches import Batches
from nirstream.model.alignment import TargetAxis, align
from nirstream.model.arrays import Floats
from nirstream.model.axis import check_axis
from nirstream.model.pretreatment import Pretreatment, Ranges, plain_ranges
from nirstream.model.provenance import Method
from nirstream.model.quantity import Quantity, to_absorbance
from nirstream.model.record import require


@dataclass(frozen=True, eq=False)
class CalibrationSet:
    """Spectra (n, channels) of `quantity` on `axis`, with (n,) reference values for each analyte.

    A missing reference value is NaN. Rows that share a group, an id or a whole spectrum are
    replicates; an empty group or id joins nothing. `source` names the data in the provenance.
    With `batches`, each is predicted from the others. The last `paired` rows came from a line.
    """

    ids: tuple[str, ...]
    axis: Floats
    spectra: Floats
    references: Mapping[str, Floats]
    groups: tuple[str, ...] | None = None
    quantity: Quantity = "absorbance"
    axis_unit: str = ""
    units: Mapping[str, str] = field(default_factory=dict)
    source: str = ""
    batches: Batches | None = None
    paired: int = 0

    def __post_init__(self) -> None:
        check_axis(self.axis)
        rows = len(self.ids)
        require(
            self.spectra.shape == (rows, len(self.axis)),
            f"expected {rows} spectra of {len(self.axis)} channels, got {self.spectra.shape}",
        )
        require(self.groups is None or len(self.groups) == rows, "each spectrum needs one group")
        require(
            not self.batches or len(self.batches.numbers) == rows, "each spectrum needs a batch"
        )
        require(self.references, "there is no analyte to calibrate")
        for name, values in self.references.items():
            require(values.shape == (rows,), f"{name} needs one reference value a spectrum")
            require(not np.isinf(values).any(), f"{name} has an infinite reference value")

    def absorbance_on(self, axis: Floats) -> Floats:
        """The spectra as absorbance, on an axis that is their own or its reverse."""
        aligned = np.asarray(align(self.spectra, self.axis, TargetAxis(axis)), dtype=np.float64)
        return to_absorbance(aligned, self.quantity)

    def sha256(self) -> str:
        """A digest of the numbers, whatever file they came in."""
        digest = sha256()
        for array in (self.axis, self.spectra, *self.references.values()):
            digest.update(np.asarray(array, dtype="<f8").tobytes())
        return digest.hexdigest()


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    """How to fit.

    max_channels   the most that an analyte may select; PLS always uses all
    linear         no curve and no head: the prediction is the intercept and the terms
    pretreatment   None searches several
    ranges         in axis units, for every pretreatment that has none of its own
    jobs           joblib's n_jobs; -1 is every core
    seed           shuffles the folds
    compare        also fit the methods in `beside`, to set beside the chosen model
    paths          also keep the coefficient paths of EN and AEN, for the report
    """

    method: Method = "auto"
    max_channels: int | None = None
    linear: bool = False
    pretreatment: Pretreatment | None = None
    ranges: Ranges = ()
    jobs: int = 1
    seed: int = 0
    compare: bool = True
    beside: tuple[Method, ...] = ("en", "pls")
    paths: bool = False

    def __post_init__(self) -> None:
        # A model's file records these, and cannot hold NumPy's numbers.
        object.__setattr__(self, "ranges", plain_ranges(self.ranges))
        for name in ("max_channels", "seed"):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, operator.index(value))
        methods = get_args(Method)
        require(
            {self.method, *self.beside} <= set(methods),
            f"the method must be one of {', '.join(methods)}",
        )
        if self.max_channels is not None:
            require(self.max_channels >= 1, "the limit on channels must be 1 or more")
            require(self.method != "pls", "PLS uses every channel, so it takes no limit on them")
        require(self.jobs != 0, "jobs must not be 0")
        require(0 <= self.seed < 2**32, "the seed must be from 0 to 2^32 - 1")
