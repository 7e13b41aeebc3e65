"""The exact path of the weighted elastic net:

minimise  ||y - Xb||^2 + l1 * sum(w_j * |b_j|) + l2 * sum(b_j^2)
"""

import numpy as np
from numpy.typing import ArrayLike

from nirstream.calibration.solver.homotopy import follow_path
from nirstream.model.arrays import Floats

# Up to this many channels the whole Gram matrix is formed: 32 MB.
GRAM_CHANNELS = 2048

# Most paths use fewer channels at once. Room for all would cost more in fresh memory than they do.
_USUAL_ROOM = 321


def elastic_net_path(
    X: ArrayLike, y: ArrayLike, l1s: ArrayLike, l2: float, weights: ArrayLike | None = None
) -> Floats:
    """Coefficients (len(l1s), channels) for X (samples, channels) and y (samples,) as given.

    Nothing is centred or scaled. `l1s` may come in any order. `weights` (channels,) are positive
    and act on the L1 term alone; an infinite one leaves its channel out.

    >>> elastic_net_path([[1.0, 0.0], [0.0, 1.0]], [3.0, 1.0], l1s=[4.0, 1.0], l2=0.0).tolist()
    [[1.0, 0.0], [2.5, 0.5]]
    """
    X, y = np.asarray(X, dtype=float), np.asarray(y, dtype=float)
    l1s = np.atleast_1d(np.asarray(l1s, dtype=float))
    if X.ndim != 2 or y.shape != X.shape[:1]:
        raise ValueError(f"X must be (samples, channels) and y (samples,): {X.shape}, {y.shape}")
    if not (np.isfinite(X).all() and np.isfinite(y).all()):
        raise ValueError("X and y must be finite")
    if l1s.ndim != 1 or not all(np.all((p >= 0) & (p < np.inf)) for p in (l1s, l2)):
        raise ValueError("l1s must be a list of penalties and l2 one, all finite and not negative")
    weights = np.ones(X.shape[1]) if weights is None else np.asarray(weights, dtype=float)
    if weights.shape != X.shape[1:] or not (weights > 0).all():
        raise ValueError(f"weights must be {X.shape[1]} positive numbers, one for each channel")

    order = np.argsort(-l1s)
    if X.shape[1] <= GRAM_CHANNELS:
        coefs = gram_path(X.T @ X, y @ X, l1s[order], l2, weights)
    else:
        coefs = _wide_path(X, y, l1s[order], l2, weights)
    return coefs[np.argsort(order)]


def gram_path(
    gram: Floats, xty: Floats, l1s: Floats, l2: float, weights: Floats, most: int | None = None
) -> Floats:
    """The path for descending `l1s`, from X'X and X'y. Input is not checked.

    Once it would use more than `most` channels, the remaining rows repeat the last one reached.
    """
    coefs = np.zeros((len(l1s), len(xty)))
    kept = np.flatnonzero(np.isfinite(weights))
    if not (len(kept) and len(l1s)):
        return coefs
    if len(kept) < len(xty):
        gram = gram.take(kept, axis=0).take(kept, axis=1)
        coefs[:, kept] = gram_path(gram, xty[kept], l1s, l2, weights[kept], most)
        return coefs
    gram = np.ascontiguousarray(gram)
    # An odd row length keeps a column of the factor from falling into one set of the cache.
    all_room = len(xty) | 1 if most is None else min(most, len(xty) | 1)
    for room in sorted({min(_USUAL_ROOM, all_room), all_room}):
        factor = np.empty((room, room))
        reached = follow_path(gram, xty.copy(), weights.copy(), float(l2), l1s / 2, factor, coefs)
        if reached == len(l1s):
            break
    if reached < len(l1s):
        if most is None:
            raise ArithmeticError("the elastic net's path did not end")
        coefs[reached:] = coefs[max(reached - 1, 0)]
    return coefs


def largest_l1(xty: Floats, weights: Floats) -> float:
    """The smallest l1 at which every coefficient is zero."""
    return float(2 * np.max(np.abs(xty) / weights, initial=0.0))


def _wide_path(X: Floats, y: Floats, l1s: Floats, l2: float, weights: Floats) -> Floats:
    """Solve on a growing set of channels until no other breaks the optimality conditions."""
    coefs = np.zeros((len(l1s), X.shape[1]))
    xty = y @ X
    tolerance = 1e-11 * np.abs(xty).max()
    allowed = np.isfinite(weights)
    chosen = np.zeros(X.shape[1], dtype=bool)
    fitted = np.zeros((len(l1s), len(y)))
    while True:
        others = np.flatnonzero(allowed & ~chosen)
        excess = np.abs((y - fitted) @ X)[:, others] - np.outer(l1s / 2, weights[others])
        if excess.max(initial=0.0) <= tolerance:
            return coefs
        # Neighbours say much the same, so each penalty adds only the worst of each stretch.
        for stretch in np.array_split(np.arange(len(others)), min(64, len(others))):
            part = excess[:, stretch]
            chosen[others[stretch[part.argmax(axis=1)[part.max(axis=1) > tolerance]]]] = True
        part = X[:, chosen]
        coefs[:, chosen] = gram_path(part.T @ part, xty[chosen], l1s, l2, weights[chosen])
        fitted = coefs[:, chosen] @ part.T
