"""One sparse model that predicts as the consensus does.

An adaptive elastic net is fitted to the consensus' own scores, over the channels of all its
pretreatments, with the consensus as its first stage. Those scores hold no lab noise, so the path
is followed until the two agree, not until cross-validation stops it.
"""

import numpy as np

from nirstream.calibration.methods.consensus import Consensus
from nirstream.calibration.methods.curvature import find_bend, predictions
from nirstream.calibration.methods.search import Problem, Solution
from nirstream.calibration.solver.path import gram_path, largest_l1
from nirstream.model.arrays import Bools, Floats, Ints

# The sparse model may differ from the consensus by this share of the RMSECV.
_TOLERANCE = 0.05
# It must agree on disturbances too, and on at least so strong ones.
_LEAST_STRENGTH = 0.3
_OFFERED = 1000
_MOST_TERMS = 500
_L2 = 1e-6


def distil(
    problem: Problem, consensus: Consensus, unit: Floats, most: int, linear: bool
) -> Solution:
    """The consensus on at most `most` channels, with a curve unless it is to stay `linear`.

    `unit` are the disturbances at strength 1.
    """
    axis, pools, trusted = problem.axis, consensus.pools, problem.trusted
    X = np.hstack([p.pretreatment.apply(problem.spectra, axis)[:, :: p.stride] for p in pools])
    means = X[trusted].mean(axis=0)
    X -= means
    dense = np.concatenate(consensus.coefs)
    channels = np.concatenate([pool.channels(axis) for pool in pools])
    error = problem.rmse(predictions(problem, consensus.held_out))
    # Where the rows say nothing the copy would be free, and lose the consensus' resistance.
    rows = _LEAST_STRENGTH * unit if problem.disturbances is None else problem.disturbances
    moves = np.hstack([problem.moves(p.pretreatment, rows)[:, :: p.stride] for p in pools])
    # A consensus that does not resist them has little to keep, and the rows must come first.
    if (moved := float(np.linalg.norm(moves @ dense))) > error:
        moves *= error / moved
    coefs = _sparse_copy(X, trusted, moves, dense, channels, most, _TOLERANCE * error)

    # What a tight limit on channels costs must show in the error. The gap is measured on the rows
    # that it was fitted to, so it is widened as in generalised cross-validation.
    freedom = max(1 - np.count_nonzero(coefs) / trusted.sum(), 0.5)
    held_out = consensus.held_out + X @ (coefs - dense) / freedom
    intercept = float(problem.y[trusted].mean() - means @ coefs)
    bend = None if linear else find_bend(problem, held_out)
    if bend:
        coefs, intercept = bend.slope * coefs, bend.slope * intercept + bend.offset
        held_out = bend.apply(held_out)
    parts = np.split(coefs, np.cumsum([len(part) for part in consensus.coefs])[:-1])
    terms = tuple(p.term(part, axis) for p, part in zip(pools, parts, strict=True) if part.any())
    settings = f"consensus on {len(terms)} {'pretreatment' if len(terms) == 1 else 'pretreatments'}"
    if bend:
        return Solution(f"{settings}, with a curve", terms, intercept, held_out, bend.curve)
    return Solution(settings, terms, intercept, held_out)


def _sparse_copy(
    X: Floats,
    rows: Bools,
    moves: Floats,
    dense: Floats,
    channels: Ints,
    most: int,
    tolerance: float,
) -> Floats:
    """Sparse b that gives what `dense` does on these rows of X, each disturbed by the `moves`.

    To within `tolerance` (RMS), or as near as `most` channels allow.
    """
    weights = rows / rows.sum()
    spreads = np.sqrt(np.einsum("i,ij,ij->j", weights, X, X) + np.square(moves).sum(axis=0))
    sizes = np.abs(dense) * spreads
    offered = np.argsort(-sizes)[: min(_OFFERED, np.count_nonzero(sizes))]
    coefs = np.zeros(len(dense))
    if not len(offered):
        return coefs
    # Scaled so that the consensus is all ones, adaptive weights with gamma 1 are all ones too.
    roots, ones = np.sqrt(weights), np.ones(len(offered))
    scaled = np.vstack([X[:, offered] * roots[:, None], moves[:, offered]]) * dense[offered]
    scores = np.r_[X @ dense * roots, moves @ dense]
    gram = scaled.T @ scaled
    # The L2 term pulls towards the consensus, in the directions where the rows say nothing.
    l2 = _L2 * float(np.median(gram.diagonal()))
    xty = scores @ scaled + l2
    l1s = largest_l1(xty, ones) * np.geomspace(1, 1e-8, 200)
    path = gram_path(gram, xty, l1s, l2, ones, _MOST_TERMS)
    path = path[[len(set(channels[offered[point != 0]])) <= most for point in path]]
    gaps = np.linalg.norm(scores - path @ scaled.T, axis=1)
    point = path[np.argmax(gaps <= max(tolerance, gaps.min()))]
    if gaps.min() > tolerance:  # Stopped short, the penalty would only shrink what is left.
        used = np.flatnonzero(point)
        point[used] = np.linalg.solve(gram[np.ix_(used, used)] + l2 * np.eye(len(used)), xty[used])
    coefs[offered] = point * dense[offered]
    return coefs
