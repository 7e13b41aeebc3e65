"""Which fold each sample falls in."""

import numpy as np

from nirstream.calibration.samples import count_samples
from nirstream.model.arrays import Floats, Ints


def is_small(samples: Ints) -> bool:
    return count_samples(samples) < 100


def assign_folds(samples: Ints, values: Floats, seed: int) -> Ints:
    """A fold (n,) for each row: one of 5, or of 10 where a fifth of the samples would be missed.

    A sample's rows share a fold. Samples are dealt out in order of their values, so that every fold
    spans the range.
    """
    _, sample_of_row = np.unique(samples, return_inverse=True)
    means = np.bincount(sample_of_row, values) / np.bincount(sample_of_row)
    count = min(10 if is_small(samples) else 5, len(means))
    rounds = np.tile(np.arange(count), (-(-len(means) // count), 1))
    dealt = np.random.default_rng(seed).permuted(rounds, axis=1).ravel()
    folds = np.empty(len(means), dtype=np.int64)
    folds[np.argsort(means, kind="stable")] = dealt[: len(means)]
    return folds[sample_of_row]
