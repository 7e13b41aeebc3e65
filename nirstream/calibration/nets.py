"""The paper's two stages, on plain matrices: elastic net paths, cross-validated."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nirstream.calibration.path import gram_path, largest_l1
from nirstream.model.arrays import Floats, Ints

L2S = (1e-7, 1e-5, 1e-3)
GAMMAS = (0.5, 1.0, 2.0)
LEVELS = 61


class Design:
    """Training rows X (n, channels) and y (n,), centred, with their Gram matrix.

    `standardise` scales each channel to unit sum of squares, as the paper does. Without it all
    share one scale, which leaves noisy channels small.
    """

    def __init__(self, X: Floats, y: Floats, standardise: bool = True) -> None:
        self.mean, self.y_mean = X.mean(axis=0), float(y.mean())
        centred = X - self.mean
        norms = np.linalg.norm(centred, axis=0)
        # What is left of a constant channel is rounding, which scaling must not magnify.
        varying = norms > 1e-12 * np.sqrt(len(X)) * np.abs(self.mean)
        if not standardise:
            norms[:] = np.sqrt(np.mean(norms**2))
        self.scale = np.divide(1, norms, out=np.zeros_like(norms), where=varying)
        self.X, self.y = centred * self.scale, y - self.y_mean
        self.xty = self.y @ self.X

    @cached_property
    def gram(self) -> Floats:
        return self.X.T @ self.X

    def predict(self, X: Floats, coefs: Floats) -> Floats:
        """Predictions (n, ...) from coefficients (..., channels) of the scaled channels."""
        return ((X - self.mean) * self.scale) @ coefs.T + self.y_mean

    def unscale(self, coefs: Floats) -> tuple[Floats, float]:
        """Coefficients and intercept for X as it was given."""
        plain = coefs * self.scale
        return plain, self.y_mean - float(self.mean @ plain)


@dataclass(frozen=True, eq=False)
class Fold:
    """A design, and the `rows` held out of it with their X and y."""

    design: Design
    rows: Ints
    X: Floats
    y: Floats


@dataclass(frozen=True, eq=False)
class Net:
    """One path. `coefs` has a (levels, channels) array for each fold, and last for all rows.

    `held_out` (held-out rows, levels) follows the folds' order; `press` is (levels,).
    """

    l1s: Floats
    l2: float
    gamma: float
    coefs: list[Floats]
    held_out: Floats
    press: Floats

    @property
    def labels(self) -> list[str]:
        gamma = f", gamma {self.gamma:g}" if self.gamma else ""
        return [f"l1 {l1:.3g}, l2 {self.l2:g}{gamma}" for l1 in self.l1s]

    @property
    def best(self) -> int:
        return int(self.press.argmin())


def adaptive_weights(first: Floats, gamma: float) -> Floats:
    """|first|^-gamma, which is infinite for a channel that the first stage dropped."""
    with np.errstate(divide="ignore", over="ignore"):
        return np.abs(first) ** -gamma


def cross_validate(
    folds: Sequence[Fold],
    whole: Design,
    l2: float,
    most: int | None,
    gamma: float = 0.0,
    firsts: Sequence[Floats] | None = None,
) -> Net:
    """The path in every design, weighted by its own first stage where there is one."""
    designs = [*(fold.design for fold in folds), whole]
    shares = np.geomspace(1, 10 ** -(5 + gamma), LEVELS)
    coefs = []
    for index, design in enumerate(designs):
        weights = adaptive_weights(firsts[index], gamma) if firsts else np.ones(len(design.xty))
        l1s = shares * largest_l1(design.xty, weights)
        coefs.append(gram_path(design.gram, design.xty, l1s, l2, weights, most))
    held_out = np.vstack([f.design.predict(f.X, c) for f, c in zip(folds, coefs, strict=False)])
    residuals = np.concatenate([fold.y for fold in folds])[:, None] - held_out
    return Net(l1s, l2, gamma, coefs, held_out, np.square(residuals).sum(axis=0))


def best_of(nets: Iterable[Net]) -> Net:
    return min(nets, key=lambda net: net.press[net.best])


def elastic_nets(folds: Sequence[Fold], whole: Design, most: int | None = None) -> list[Net]:
    return [cross_validate(folds, whole, l2, most) for l2 in L2S]


def adaptive_nets(folds: Sequence[Fold], whole: Design, most: int | None = None) -> list[Net]:
    first = best_of(elastic_nets(folds, whole))
    firsts = [coefs[first.best] for coefs in first.coefs]
    return [cross_validate(folds, whole, first.l2, most, gamma, firsts) for gamma in GAMMAS]
