"""Which rows are scans of one sample. Split over folds, they would flatter a calibration."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import NearestNeighbors

from nirstream.model.arrays import Floats, Ints

FEWEST_SAMPLES = 10

# Spectra are one sample's, whatever their values, if every other is this many times as far away.
_ISOLATION = 5.0
_MOST_ISOLATED = 8

# Rows with equal values are replicates if their spectra are this much nearer than those of rows
# whose values are merely next to each other.
_NEARER = 0.6

# Chance joins a few samples, and so few would flatter nothing.
_BY_CHANCE = 0.1


def number_samples(spectra: Floats, *labels: Sequence[Hashable] | None) -> Ints:
    """A number (n,) for each row's sample. Rows that share a spectrum or a label share it."""
    links = []
    for keys in ([hash(spectrum.tobytes()) for spectrum in spectra], *labels):
        first: dict[Hashable, int] = {}
        links += [(i, first.setdefault(key, i)) for i, key in enumerate(keys or ()) if key != ""]
    return _joined(len(spectra), links)


def count_samples(samples: Ints) -> int:
    return len(np.unique(samples))


def join_replicates(samples: Ints, treated: Floats, values: Floats) -> Ints:
    """`samples` (n,), joined where the data show replicates that no name does.

    `treated` (n, channels) are scatter-corrected spectra, and `values` (n, analytes) may hold NaN.
    """
    _, firsts, sample_of_row = np.unique(samples, return_index=True, return_inverse=True)
    count, values = len(firsts), values[firsts]
    # More rows than this that are alike are a level of a designed experiment, or a kind of product.
    most = max(count // FEWEST_SAMPLES, min(count // 6, 4))
    if most < 2:
        return samples
    # A slope between channels sheds the baseline, which changes when a sample is packed again.
    step = -(-treated.shape[1] // 100)
    slopes = treated[firsts, step:] - treated[firsts, :-step]
    joined = _joined(count, [*_isolated(slopes, most), *_tied(slopes, values, 2 * most)])
    return joined[sample_of_row] if count_samples(joined) < (1 - _BY_CHANCE) * count else samples


def _isolated(spectra: Floats, most: int) -> list[tuple[int, int]]:
    """Links within groups of at most `most` spectra that lie far from every other."""
    finder = NearestNeighbors(n_neighbors=min(most, _MOST_ISOLATED), algorithm="brute")
    distances, neighbours = finder.fit(spectra - spectra.mean(axis=0)).kneighbors()
    gaps = distances[:, 1:] > _ISOLATION * distances[:, :-1]
    links = {
        (i, j)
        for i in np.flatnonzero(gaps.any(axis=1)).tolist()
        for j in neighbours[i, : gaps[i].argmax() + 1].tolist()
    }
    return [(i, j) for i, j in links if (j, i) in links]


def _tied(spectra: Floats, values: Floats, most: int) -> list[tuple[int, int]]:
    """Links within groups of at most `most` rows that share all their values, if not by chance."""
    known = np.flatnonzero(np.isfinite(values).any(axis=1))
    filled = np.nan_to_num(values[known], nan=np.inf)
    _, kinds, sizes = np.unique(filled, axis=0, return_inverse=True, return_counts=True)
    order = np.argsort(kinds, kind="stable")
    rows, kinds = known[order], kinds[order]
    steps = np.linalg.norm(np.diff(spectra[rows], axis=0), axis=1)
    equal = kinds[1:] == kinds[:-1]
    tied = equal & (sizes[kinds[1:]] <= most)
    if len(sizes) < FEWEST_SAMPLES or not tied.any():
        return []
    if np.median(steps[tied]) > _NEARER * np.median(steps[~equal]):
        return []
    return list(zip(rows[:-1][tied].tolist(), rows[1:][tied].tolist(), strict=True))


def _joined(count: int, links: Iterable[tuple[int, int]]) -> Ints:
    ends = np.array(list(links), dtype=np.int64).reshape(-1, 2).T
    graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1], dtype=np.int64)
