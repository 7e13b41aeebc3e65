"""The methods that `fit` offers."""

import warnings
from collections.abc import Sequence
from functools import partial

import numpy as np
from sklearn.cross_decomposition import PLSRegression

from nirstream.calibration.inputs import Method
from nirstream.calibration.nets import Design, Fold, Net, adaptive_nets, best_of, elastic_nets
from nirstream.calibration.results import PathTrace
from nirstream.calibration.search import Problem, Solution, search, split, winner
from nirstream.model.arrays import Floats
from nirstream.model.pretreatment import Pretreatment

_NETS = {"en": elastic_nets, "aen": adaptive_nets, "auto": adaptive_nets}


class _Pls(Net):
    @property
    def labels(self) -> list[str]:
        return [f"{k + 1} components" for k in range(len(self.press))]


def solve(problem: Problem, method: Method, most: int | None) -> Solution:
    if method == "pls":
        return winner(problem, search(problem, _pls, standardise=False, thin=False))
    family = partial(_NETS[method], most=most)
    return winner(problem, search(problem, family, standardise=method != "auto"))


def trace(problem: Problem, method: Method, pretreatment: Pretreatment) -> PathTrace:
    _, channels, folds, whole = split(problem, pretreatment, standardise=True)
    net = best_of(_NETS[method](folds, whole))
    squares = np.square(np.concatenate([fold.y for fold in folds])[:, None] - net.held_out)
    used = net.coefs[-1].any(axis=0)
    return PathTrace(
        method,
        net.l1s,
        net.l2,
        net.gamma,
        channels[used],
        net.coefs[-1][:, used],
        squares.mean(axis=0),
        squares.std(axis=0, ddof=1) / np.sqrt(len(squares)),
        net.best,
    )


def _pls(folds: Sequence[Fold], whole: Design) -> list[Net]:
    count = min(25, len(whole.xty), *(len(fold.design.y) - 1 for fold in folds))
    coefs = [_pls_coefs(design, count) for design in (*(fold.design for fold in folds), whole)]
    held_out = np.vstack([f.design.predict(f.X, c) for f, c in zip(folds, coefs, strict=False)])
    return [_Pls(np.zeros(count), 0, 0, coefs, held_out, np.zeros(count))]


def _pls_coefs(design: Design, count: int) -> Floats:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        pls = PLSRegression(count, scale=False).fit(design.X, design.y)
    return np.cumsum(pls.x_rotations_ * pls.y_loadings_, axis=1).T
