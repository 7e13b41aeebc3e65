"""Which rows are scans of one sample, and which fold each sample falls in."""

from collections.abc import Hashable, Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from nirstream.model.arrays import Floats, Ints

FEWEST_SAMPLES = 10


def number_samples(spectra: Floats, *labels: Sequence[Hashable] | None) -> Ints:
    """A number (n,) for each row's sample. Rows that share a spectrum or a label share it."""
    rows = np.arange(len(spectra))
    firsts: list[int] = []
    for keys in ([hash(spectrum.tobytes()) for spectrum in spectra], *labels):
        if keys is not None:
            seen: dict[Hashable, int] = {}
            firsts += [i if key == "" else seen.setdefault(key, i) for i, key in enumerate(keys)]
    ends = (np.resize(rows, len(firsts)), firsts)
    links = coo_array((np.ones(len(firsts)), ends), shape=(len(rows), len(rows)))
    return np.asarray(connected_components(links, directed=False)[1], dtype=np.int64)


def is_small(samples: Ints) -> bool:
    return len(np.unique(samples)) < 100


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
