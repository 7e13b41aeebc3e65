"""The methods that choose one winner: the paper's EN and AEN, and PLS."""

import warnings
from collections.abc import Sequence
from functools import partial

import numpy as np
from sklearn.cross_decomposition import PLSRegression

from nirstream.calibration.methods.search import (
    Family,
    Problem,
    Solution,
    make_split,
    search,
    sparsest,
    winner,
)
from nirstream.calibration.results import PathTrace
from nirstream.calibration.solver.nets import (
    L2S,
    LEVELS,
    Design,
    Net,
    Split,
    Sweep,
    adaptive_nets,
    best_of,
    elastic_nets,
)
from nirstream.model.arrays import Floats
from nirstream.model.axis import MAX_CHANNELS
from nirstream.model.pretreatment import Pretreatment
from nirstream.model.provenance import Method

PLS_COMPONENTS = 25

# A path costs the square of its channels, and beyond this many it has long ceased to select.
_MOST_CHANNELS = 600

# AEN is there to select, so it gives up this share of PRESS (2% of RMSECV) for fewer channels.
_MARGINS = {"en": 0.0, "aen": 0.04, "pls": 0.0}


def solve(
    problem: Problem, method: Method, pretreatments: Sequence[Pretreatment], most: int | None
) -> Solution:
    """The best pretreatment and settings of "en", "aen" or "pls", with at most `most` channels."""
    if method == "pls":
        family = Family(_pls, standardise=False, widest=MAX_CHANNELS)
    else:
        nets = elastic_nets if method == "en" else _both_stages
        family = Family(partial(nets, most=most or _MOST_CHANNELS), standardise=True)
    with warnings.catch_warnings():
        # scikit-learn's PLS says so when fewer components already fit exactly.
        warnings.filterwarnings("ignore", "y residual is constant")
        return winner(problem, search(problem, pretreatments, family), _MARGINS[method])


def trace(problem: Problem, pretreatment: Pretreatment, most: int | None) -> tuple[PathTrace, ...]:
    """The paths of EN and AEN on one pretreatment."""
    split, stride = make_split(problem, pretreatment, Family(elastic_nets, standardise=True))
    channels = pretreatment.channels(problem.axis)[::stride]
    firsts = elastic_nets(split, _MOST_CHANNELS)
    stages: dict[Method, list[Net]] = {"en": firsts, "aen": _second_stage(split, firsts, most)}
    known = ~np.isnan(split.held_out_y)
    traces = []
    for method, nets in stages.items():
        press = np.concatenate([net.press for net in nets])
        sizes = np.concatenate([np.count_nonzero(net.coefs[-1], axis=1) for net in nets])
        index, level = divmod(sparsest(press, sizes, _MARGINS[method]), LEVELS)
        net = nets[index]
        squares = np.square(split.held_out_y[known, None] - net.held_out[known])
        used = net.coefs[-1].any(axis=0)
        traces.append(
            PathTrace(
                method=method,
                l1s=net.l1s,
                l2=net.l2,
                gamma=net.gamma,
                channels=channels[used],
                coefficients=net.coefs[-1][:, used],
                mse=squares.mean(axis=0),
                mse_error=squares.std(axis=0, ddof=1) / np.sqrt(len(squares)),
                chosen=level,
            )
        )
    return tuple(traces)


def _both_stages(split: Split, most: int | None) -> list[Net]:
    return _second_stage(split, elastic_nets(split, _MOST_CHANNELS), most)


def _second_stage(split: Split, firsts: Sequence[Net], most: int | None) -> list[Net]:
    """With the first stage's l2, and with the smallest, which lets neighbours drop out."""
    first = best_of(firsts)
    return [
        net for l2 in sorted({first.l2, min(L2S)}) for net in adaptive_nets(split, first, l2, most)
    ]


def _pls(split: Split) -> list[Sweep]:
    count = min(PLS_COMPONENTS, *(min(len(d.y) - 1, len(d.xty)) for d in split.designs))
    labels = ["1 component" if k == 1 else f"{k} components" for k in range(1, count + 1)]
    return [split.validate(lambda index: _pls_coefs(split.designs[index], count), labels)]


def _pls_coefs(design: Design, count: int) -> Floats:
    """Coefficients (count, channels) of 1 to `count` components, which are nested."""
    if not design.xty.any():
        return np.zeros((count, len(design.xty)))
    pls = PLSRegression(count, scale=False).fit(design.X, design.y)
    return np.cumsum(pls.x_rotations_ * pls.y_loadings_, axis=1).T
