"""How far each kind of fault moves a model's predictions."""

import numpy as np

from nirstream.calibration.methods.disturbances import disturbances
from nirstream.model.arrays import Floats
from nirstream.model.model import Model

_SPECTRA = 20


def sensitivities(model: Model, spectra: Floats) -> dict[str, Floats]:
    """For each kind, the root mean square move (analytes,) of some absorbance spectra's values."""
    some = spectra[:: -(-len(spectra) // _SPECTRA)]
    values = model.score(some, "absorbance").values
    moves = {}
    for kind, rows in disturbances(spectra).items():
        moved = [model.score(some + row, "absorbance").values for row in rows]
        moves[kind] = np.sqrt(np.square(moved - values).sum(axis=0).mean(axis=0))
    return moves
