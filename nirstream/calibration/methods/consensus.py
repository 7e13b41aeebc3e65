"""A weighted mean of many elastic nets, which errs less than the best of them.

Each pretreatment gives four paths: ridge, EN, AEN on the EN fit, and AEN on the ridge fit smoothed
over neighbours, which selects bands rather than single channels.

Channels are centred but not scaled, because scaling magnifies the faint and noisy ones. Where
noise is instead the largest thing in the spectra, as at a detector's edges, standardised fits join.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from nirstream.calibration.methods.search import Family, Pool, Problem, blend, search
from nirstream.calibration.solver.nets import Split, Sweep, net
from nirstream.model.arrays import Floats
from nirstream.model.pretreatment import Pretreatment

_LEVELS = 31
_RIDGE_L2S = np.geomspace(1e2, 1e-8, _LEVELS)
_WIDEST = 768
_PROBES = 4
_CLEARLY = 0.85


@dataclass(frozen=True, eq=False)
class Consensus:
    """A dense linear score: `coefs` has a vector for each pool.

    `held_out` is (n,), as is `dissent`: the standard deviation of the members' held-out scores.
    """

    pools: Sequence[Pool]
    coefs: list[Floats]
    held_out: Floats
    dissent: Floats


def fit_consensus(problem: Problem, pretreatments: Sequence[Pretreatment]) -> Consensus:
    pools = search(problem, pretreatments, Family(_members, standardise=False, widest=_WIDEST))
    if _scaling_helps(problem, pools[:_PROBES]):
        pools += search(problem, pretreatments, Family(_members, standardise=True, widest=_WIDEST))
    shares, held_out = blend(problem, pools, _weigh)
    by_pool = zip(shares.reshape(len(pools), -1), pools, strict=True)
    coefs, count = [share @ pool.coefs for share, pool in by_pool], len(pretreatments)
    merged = [np.sum(coefs[index::count], axis=0) for index in range(count)]
    members = np.hstack([pool.held_out for pool in pools])
    dissent = np.sqrt(np.square(members - held_out[:, None]) @ shares)
    return Consensus(pools[:count], merged, held_out, dissent)


def _scaling_helps(problem: Problem, unscaled: Sequence[Pool]) -> bool:
    """Whether ridge does clearly better on standardised channels, on any of these pretreatments."""
    family = Family(lambda split: [_ridge(split)], standardise=True, widest=_WIDEST)
    scaled = search(problem, [pool.pretreatment for pool in unscaled], family)

    def least_error(pool: Pool) -> float:
        return min(map(problem.rmse, pool.held_out.T[:_LEVELS]))

    pairs = zip(scaled, unscaled, strict=True)
    return any(least_error(new) < _CLEARLY * least_error(old) for new, old in pairs)


def _ridge(split: Split) -> Sweep:
    labels = [f"l2 {l2:.3g}" for l2 in _RIDGE_L2S]
    return split.validate(lambda index: split.designs[index].ridge(_RIDGE_L2S), labels)


def _members(split: Split) -> list[Sweep]:
    rows, channels = split.designs[-1].X.shape
    ridge = _ridge(split)
    # Ridge's best penalty sets the scale of l2. It also stands for the dense end of every path,
    # so the others can stop early.
    l2, most = float(_RIDGE_L2S[ridge.best]), max(120, rows // 10)
    bands = [np.sqrt(gaussian_filter1d(coefs**2, channels / 50)) for coefs in ridge.best_coefs]
    plain = net(split, l2 / 100, levels=_LEVELS, most=most)
    return [
        ridge,
        plain,
        net(split, l2 / 100, 1.0, plain.best_coefs, _LEVELS, most),
        net(split, l2 / 30, 2.0, bands, _LEVELS, most),
    ]


def _weigh(press: Floats) -> Floats:
    """Shares go as RMSECV^-20 along a path, and as RMSECV^-4 between paths."""
    paths = press.reshape(-1, _LEVELS) + np.finfo(float).tiny
    along = (paths.min(axis=1, keepdims=True) / paths) ** 10
    along /= along.sum(axis=1, keepdims=True)
    typical = (along * paths).sum(axis=1, keepdims=True)
    between = (typical.min() / typical) ** 2
    shares: Floats = (along * between / between.sum()).ravel()
    return shares
