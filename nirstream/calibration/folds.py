"""Which fold each sample falls in."""

import numpy as np

from nirstream.calibration.samples import FEWEST_SAMPLES, count_samples
from nirstream.model.arrays import Floats, Ints

# The share of the samples that must be left to fit on when a batch is held out.
_LEAST_LEFT = 1 / 3


def is_small(samples: Ints) -> bool:
    return count_samples(samples) < 100


def assign_folds(samples: Ints, values: Floats, seed: int) -> Ints:
    """A fold (n,) for each row: one of 5, or of 10 where a fifth of the samples would be missed.

    A sample's rows share a fold. Samples are dealt out in order of their values, so that every fold
    spans the range.
    """
    _, sample_of_row = np.unique(samples, return_inverse=True)
    means = np.bincount(sample_of_row, values) / np.bincount(sample_of_row)
    count = min(_count(samples), len(means))
    rounds = np.tile(np.arange(count), (-(-len(means) // count), 1))
    dealt = np.random.default_rng(seed).permuted(rounds, axis=1).ravel()
    folds = np.empty(len(means), dtype=np.int64)
    folds[np.argsort(means, kind="stable")] = dealt[: len(means)]
    return folds[sample_of_row]


def batch_folds(samples: Ints, batches: Ints) -> Ints | None:
    """Folds (n,) that each hold a run of whole batches, unless too little would be left to fit."""
    _, firsts, sample_of_row = np.unique(samples, return_index=True, return_inverse=True)
    _, batch_of_sample, sizes = np.unique(batches[firsts], return_inverse=True, return_counts=True)
    middles = (np.cumsum(sizes) - sizes / 2) / len(firsts)
    folds = (middles * _count(samples)).astype(np.int64)[batch_of_sample]
    if len(firsts) - np.bincount(folds).max() < max(_LEAST_LEFT * len(firsts), FEWEST_SAMPLES):
        return None
    return folds[sample_of_row]


def _count(samples: Ints) -> int:
    return 10 if is_small(samples) else 5
