"""`auto`: one sparse model that predicts as the consensus does.

An adaptive elastic net is fitted to the consensus' own scores, over the channels of all its
pretreatments, with the consensus as its first stage. Those scores hold no lab noise, so the path
is followed until the two agree, not until cross-validation stops it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nirstream.calibration.methods.consensus import Consensus, fit_consensus
from nirstream.calibration.methods.curvature import find_bend, predictions
from nirstream.calibration.methods.search import Problem, Solution
from nirstream.calibration.solver.path import gram_path, largest_l1
from nirstream.model.arrays import Floats, Ints
from nirstream.model.pretreatment import Pretreatment

# The sparse model may differ from the consensus by this share of the RMSECV.
_TOLERANCE = 0.03
_OFFERED = 1000
_MOST_TERMS = 500
_L2 = 1e-6
_STRAIGHTENINGS = 2


def channel_limit(channels: int, wanted: int | None = None) -> int:
    """Of 100 or more channels, `auto` never uses more than half."""
    return min(channels // 2 if channels >= 100 else channels, wanted or channels)


def straightened(
    problem: Problem, pretreatments: Sequence[Pretreatment], consensus: Consensus
) -> tuple[Floats, Consensus]:
    """Where y bends, refit on y straightened, so that no channel is spent on the bend.

    Returns the values that the resulting consensus was fitted to, and that consensus.
    """
    target = problem.y
    for _ in range(_STRAIGHTENINGS):
        bend = find_bend(problem, consensus.held_out)
        if not bend:
            break
        straight = bend.straighten(problem.y)
        refit = fit_consensus(replace(problem, y=straight), pretreatments)
        before, after = bend.apply(consensus.held_out), predictions(problem, refit.held_out)
        if problem.rmse(after) >= problem.rmse(before):
            break
        target, consensus = straight, refit
    return target, consensus


def distil(problem: Problem, target: Floats, consensus: Consensus, most: int) -> Solution:
    """The consensus, which was fitted to `target` (n,), on at most `most` channels."""
    axis, pools, trusted = problem.axis, consensus.pools, problem.trusted
    X = np.hstack([p.pretreatment.apply(problem.spectra, axis)[:, :: p.stride] for p in pools])
    means = X[trusted].mean(axis=0)
    X -= means
    dense = np.concatenate(consensus.coefs)
    channels = np.concatenate([pool.channels(axis) for pool in pools])
    error = problem.rmse(predictions(problem, consensus.held_out))
    coefs = _sparse_copy(X[trusted], dense, channels, most, _TOLERANCE * error)

    # What a tight limit on channels costs must show in the error. The gap is measured on the rows
    # that it was fitted to, so it is widened as in generalised cross-validation.
    freedom = max(1 - np.count_nonzero(coefs) / trusted.sum(), 0.5)
    held_out = consensus.held_out + X @ (coefs - dense) / freedom
    intercept = float(target[trusted].mean() - means @ coefs)
    if bend := find_bend(problem, held_out):
        coefs, intercept = bend.slope * coefs, bend.slope * intercept + bend.offset
        held_out = bend.apply(held_out)
    parts = np.split(coefs, np.cumsum([len(part) for part in consensus.coefs])[:-1])
    terms = tuple(p.term(part, axis) for p, part in zip(pools, parts, strict=True) if part.any())
    settings = f"consensus on {len(terms)} {'pretreatment' if len(terms) == 1 else 'pretreatments'}"
    if bend:
        return Solution(f"{settings}, with a curve", terms, intercept, held_out, bend.curve)
    return Solution(settings, terms, intercept, held_out)


def _sparse_copy(X: Floats, dense: Floats, channels: Ints, most: int, tolerance: float) -> Floats:
    """Sparse b with Xb within `tolerance` (RMS) of X dense, or as near as `most` channels allow."""
    sizes = np.abs(dense) * np.linalg.norm(X, axis=0)
    offered = np.argsort(-sizes)[: min(_OFFERED, np.count_nonzero(sizes))]
    coefs = np.zeros(len(dense))
    if not len(offered):
        return coefs
    # Scaled so that the consensus is all ones, adaptive weights with gamma 1 are all ones too.
    scaled, scores, ones = X[:, offered] * dense[offered], X @ dense, np.ones(len(offered))
    gram = scaled.T @ scaled
    # The L2 term pulls towards the consensus, in the directions where the rows say nothing.
    l2 = _L2 * float(np.median(gram.diagonal()))
    xty = scores @ scaled + l2
    l1s = largest_l1(xty, ones) * np.geomspace(1, 1e-8, 200)
    path = gram_path(gram, xty, l1s, l2, ones, _MOST_TERMS)
    path = path[[len(set(channels[offered[point != 0]])) <= most for point in path]]
    gaps = np.sqrt(np.square(scores - path @ scaled.T).mean(axis=1))
    point = path[np.argmax(gaps <= max(tolerance, gaps.min()))]
    if gaps.min() > tolerance:  # Stopped short, the penalty would only shrink what is left.
        used = np.flatnonzero(point)
        point[used] = np.linalg.solve(gram[np.ix_(used, used)] + l2 * np.eye(len(used)), xty[used])
    coefs[offered] = point * dense[offered]
    return coefs
