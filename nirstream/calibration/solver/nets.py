"""The paper's two stages, on plain matrices: elastic net paths, cross-validated."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from joblib import Parallel, delayed

from nirstream.calibration.solver.path import GRAM_CHANNELS, elastic_net_path, gram_path, largest_l1
from nirstream.model.arrays import Floats

L2S = (1e-7, 1e-5, 1e-3)
GAMMAS = (0.5, 1.0, 2.0)
LEVELS = 61


class Design:
    """Training rows X (n, channels) and y (n,), centred, with their Gram matrix.

    `standardise` scales each channel to unit sum of squares, as the paper does. Without it all
    share one scale, which leaves noisy channels small.

    `moves` (r, channels) are what disturbances do to a row. They join as rows whose y is 0, and
    weigh as if each row had suffered them.
    """

    def __init__(
        self, X: Floats, y: Floats, standardise: bool = True, moves: Floats | None = None
    ) -> None:
        self.mean, self.y_mean = X.mean(axis=0), float(y.mean())
        centred = X - self.mean
        norms = np.linalg.norm(centred, axis=0)
        # What is left of a constant channel is rounding, which scaling must not magnify. Its own
        # mean is no measure of that: the derivative of a dead stretch is rounding about zero.
        varying = norms > 1e-12 * np.hypot(norms, np.sqrt(len(X)) * self.mean).max(initial=0)
        if not standardise:
            norms[:] = np.sqrt(np.mean(norms**2))
        self.scale = np.divide(1, norms, out=np.zeros_like(norms), where=varying)
        self.X, self.y = centred * self.scale, y - self.y_mean
        if moves is not None:
            self.X = np.vstack([self.X, np.sqrt(len(X)) * moves * self.scale])
            self.y = np.pad(self.y, (0, len(moves)))
        self.xty = self.y @ self.X

    @cached_property
    def gram(self) -> Floats:
        gram: Floats = self.X.T @ self.X
        return gram

    def path(self, l1s: Floats, l2: float, weights: Floats, most: int | None = None) -> Floats:
        """Coefficients (l1s, channels) of the scaled channels. See `gram_path` for `most`."""
        if most is None and len(self.xty) > GRAM_CHANNELS:
            return elastic_net_path(self.X, self.y, l1s, l2, weights)
        return gram_path(self.gram, self.xty, l1s, l2, weights, most)

    def ridge(self, l2s: Floats) -> Floats:
        """Coefficients (l2s, channels) without the L1 term, from the smaller Gram matrix."""
        wide = self.X.shape[0] < self.X.shape[1]
        values, vectors = np.linalg.eigh(self.X @ self.X.T if wide else self.gram)
        solved = (self.y if wide else self.xty) @ vectors / (values.clip(0) + l2s[:, None])
        coefs: Floats = solved @ vectors.T @ self.X if wide else solved @ vectors.T
        return coefs

    def predict(self, X: Floats, coefs: Floats) -> Floats:
        """Predictions (n, ...) from coefficients (..., channels) of the scaled channels."""
        predictions: Floats = ((X - self.mean) * self.scale) @ coefs.T + self.y_mean
        return predictions

    def unscale(self, coefs: Floats) -> tuple[Floats, float]:
        """Coefficients and intercept for X as it was given."""
        plain = coefs * self.scale
        return plain, self.y_mean - float(self.mean @ plain)


@dataclass(frozen=True, eq=False)
class Split:
    """The `designs` of each fold's training rows and then of all rows, and what each fold holds
    out. A held-out y of NaN is predicted, but counts in no error."""

    designs: Sequence[Design]
    held_out_X: Sequence[Floats]
    held_out_y: Floats
    jobs: int | None = 1

    def validate(self, fit: Callable[[int], Floats], labels: Sequence[str]) -> "Sweep":
        """`fit` gives the coefficients (settings, channels) of the design with that index."""
        indices = range(len(self.designs))
        coefs = Parallel(self.jobs, prefer="threads")(map(delayed(fit), indices))
        folds = zip(self.designs, self.held_out_X, coefs, strict=False)
        held_out = np.vstack([design.predict(X, fitted) for design, X, fitted in folds])
        press = np.nansum(np.square(self.held_out_y[:, None] - held_out), axis=0)
        return Sweep(labels, coefs, held_out, press)


@dataclass(frozen=True, eq=False)
class Sweep:
    """Several settings, cross-validated. `coefs` has a (settings, channels) array a design.

    `held_out` (held-out rows, settings) follows the folds' order; `press` is (settings,).
    """

    labels: Sequence[str]
    coefs: list[Floats]
    held_out: Floats
    press: Floats

    @property
    def best(self) -> int:
        return int(self.press.argmin())

    @property
    def best_coefs(self) -> list[Floats]:
        return [coefs[self.best] for coefs in self.coefs]


@dataclass(frozen=True, eq=False)
class Net(Sweep):
    """A sweep along a path. `l1s` are those of the design of all rows; EN's gamma is 0."""

    l1s: Floats
    l2: float
    gamma: float


def adaptive_weights(first: Floats, gamma: float) -> Floats:
    """|first|^-gamma, which is infinite for a channel that the first stage dropped."""
    with np.errstate(divide="ignore", over="ignore"):
        return np.abs(first) ** -gamma


def net(
    split: Split,
    l2: float,
    gamma: float = 0.0,
    firsts: Sequence[Floats] | None = None,
    levels: int = LEVELS,
    most: int | None = None,
) -> Net:
    """The path in every design, weighted by that design's own first stage, if any.

    Penalties are matched across designs as shares of each one's largest useful l1.
    """
    designs = split.designs
    if firsts:
        weights = [adaptive_weights(first, gamma) for first in firsts]
    else:
        weights = [np.ones(len(design.xty)) for design in designs]
    shares = np.geomspace(1, 10.0 ** -(5 + gamma), levels)
    l1s = [shares * largest_l1(d.xty, w) for d, w in zip(designs, weights, strict=True)]
    rest = f", l2 {l2:.3g}" + (f", gamma {gamma:g}" if gamma else "")
    sweep = split.validate(
        lambda index: designs[index].path(l1s[index], l2, weights[index], most),
        [f"l1 {l1:.3g}{rest}" for l1 in l1s[-1]],
    )
    return Net(sweep.labels, sweep.coefs, sweep.held_out, sweep.press, l1s[-1], l2, gamma)


def best_of(nets: Iterable[Net]) -> Net:
    return min(nets, key=lambda candidate: candidate.press.min())


def elastic_nets(split: Split, most: int | None = None, l2s: Sequence[float] = L2S) -> list[Net]:
    return [net(split, l2, most=most) for l2 in l2s]


def adaptive_nets(
    split: Split, first: Net, l2: float, most: int | None = None, gammas: Sequence[float] = GAMMAS
) -> list[Net]:
    """The second stage, on the best point of the first."""
    return [net(split, l2, gamma, first.best_coefs, most=most) for gamma in gammas]
