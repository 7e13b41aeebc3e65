"""Names for the array types, and the largest number that one may hold."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# Beyond this it holds an instrument's mark for "no value", such as the largest float32.
ABSURD = 1e20

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
Rows: TypeAlias = NDArray[Any]  # with named fields


def measured(values: Floats) -> Floats:
    """A copy, with NaN for an instrument's mark of a missing value."""
    values = values.astype(np.float64)
    values[np.abs(values) >= ABSURD] = np.nan
    return values
