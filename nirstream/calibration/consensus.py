"""A weighted mean of many elastic nets, which errs less than the best of them.

Channels are centred but not scaled, because scaling magnifies the noisy ones. Each pretreatment
gives four paths: ridge, EN, AEN on the EN fit, and AEN on the ridge fit smoothed over neighbours,
which selects bands rather than single channels.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from nirstream.calibration.nets import Split, Trial, net
from nirstream.calibration.search import Family, Pool, Problem, blend, search
from nirstream.model.arrays import Floats
from nirstream.model.pretreatment import Pretreatment

_LEVELS = 31
_RIDGE_L2S = np.geomspace(1e2, 1e-8, _LEVELS)
_WIDEST = 768


@dataclass(frozen=True, eq=False)
class Consensus:
    """A dense linear score: `coefs` has a vector for each pool. `held_out` is (n,)."""

    pools: Sequence[Pool]
    coefs: list[Floats]
    held_out: Floats


def fit_consensus(problem: Problem, pretreatments: Sequence[Pretreatment]) -> Consensus:
    pools = search(problem, pretreatments, Family(_members, standardise=False, widest=_WIDEST))
    shares, held_out = blend(problem, pools, _weigh)
    by_pool = zip(shares.reshape(len(pools), -1), pools, strict=True)
    return Consensus(pools, [share @ pool.coefs for share, pool in by_pool], held_out)


def _members(split: Split) -> list[Trial]:
    rows, channels = split.designs[-1].X.shape
    ridge = split.validate(
        lambda index: split.designs[index].ridge(_RIDGE_L2S), [f"l2 {l2:.3g}" for l2 in _RIDGE_L2S]
    )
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
