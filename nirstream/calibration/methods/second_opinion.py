"""A second opinion on the sparse model, from a Gaussian process on a thin grid of channels.

A linear process selects nothing, and so steadies the model where samples are few: it joins the
terms. One that also follows curvature becomes a head, if the folds clearly prefer that.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist

from nirstream.calibration.methods.disturbances import response, strongest_free
from nirstream.calibration.methods.outliers import far_off
from nirstream.calibration.methods.process import bells, likeliest
from nirstream.calibration.methods.search import Problem, Solution
from nirstream.calibration.methods.views import Views
from nirstream.calibration.samples import count_samples
from nirstream.model.arrays import Floats, Ints
from nirstream.model.head import Head
from nirstream.model.pretreatment import Pretreatment
from nirstream.model.record import floats
from nirstream.model.term import Projection

# With fewer, the constants that are chosen on all folds would find skill in noise.
_FEWEST_SAMPLES = 20

_INPUTS = 16
_CENTRES = 500

# The linear value's spread among a head's points, where that of all the inputs together is 1.
_VALUE_SPREAD = 0.5
# It is among them only if its RMSECV is below this share of the reference values' spread.
_SKILL = 0.7

# With a head, the RMSECV must fall to this share.
_CLEARLY = 0.98

# An opinion that errs this many times as much as the sparse model is not worth its channels.
_POOR = 1.5

# A head holds in full up to this multiple of the distance from a centre that few rows exceed.
_REACH, _FEW = 1.5, 0.02

# Suspect values stay out of a head if the others' error falls to this share without them.
_RELIEF = 0.9

_STRENGTHS = (0.0, 0.03, 0.1, 0.3, 1.0, 3.0)
_JITTER = 1e-6


class _Opinion(NamedTuple):
    coefs: Floats
    intercept: float
    held_out: Floats


def with_second_opinion(
    problem: Problem,
    pretreatments: Sequence[Pretreatment],
    disturbances: Floats,
    sparse: Solution,
    *,
    linear: bool,
) -> Solution:
    """The best of `sparse` alone, steadied, or with a head unless it is to stay `linear`."""
    trusted = problem.trusted
    if count_samples(problem.samples[trusted]) < _FEWEST_SAMPLES or not sparse.terms:
        return sparse
    views = Views.learn(pretreatments, problem.spectra[trusted], problem.axis)
    steady = sparse if sparse.curve else _steadied(problem, views, disturbances, sparse)
    if linear:
        return steady
    headed = _headed(problem, views, disturbances, sparse)
    # A head can be precise enough to be harmed by wrong values that the consensus could not see.
    if (suspects := far_off(problem, headed.held_out)).any():
        others = problem.without(suspects)
        again = _headed(others, views, disturbances, sparse)
        if others.rmse(again.held_out) < _RELIEF * others.rmse(headed.held_out):
            headed = again
    gain = problem.rmse(headed.held_out) / problem.rmse(steady.held_out)
    return headed if gain < _CLEARLY else steady


def _steadied(problem: Problem, views: Views, disturbances: Floats, sparse: Solution) -> Solution:
    features, error = views.features(problem.spectra), problem.rmse(sparse.held_out)
    centres = _centres(problem)
    nowhere = np.zeros((len(centres), 1))
    scale = np.sqrt(likeliest(features[centres], nowhere, problem.y[centres] / error).linear)
    moves = _moves(problem, views.features, disturbances)
    opinion = _ridge(problem, scale * features, scale * moves, np.ones(len(features)))
    if problem.rmse(opinion.held_out) > _POOR * error:
        return sparse
    share, held_out = _blend(problem, sparse, opinion)
    own = Projection(intercept=sparse.intercept, terms=sparse.terms).scaled(1 - share, 0)
    score = own.plus(views.projection(share * scale * opinion.coefs, share * opinion.intercept))
    settings = f"{sparse.settings}, steadied by ridge"
    return Solution(settings, score.terms, score.intercept, held_out, tuned=2)


def _headed(problem: Problem, views: Views, disturbances: Floats, sparse: Solution) -> Solution:
    trusted, values, centres = problem.trusted, sparse.held_out, _centres(problem)
    features = views.features(problem.spectra)
    directions = views.components(features[trusted], _INPUTS)
    # A model without skill predicts the other folds' mean, which gives away a fold's own values.
    skilled = problem.rmse(values) < _SKILL * problem.y[trusted].std()
    value_scale = _VALUE_SPREAD / float(values[trusted].std()) if skilled else 0.0
    points = np.column_stack([value_scale * values, features @ directions])
    y = problem.y / problem.rmse(values)
    process = likeliest(features[centres], points[centres], y[centres])
    stretch = float(np.sqrt(process.sharpness))
    value_scale, directions, points = value_scale * stretch, directions * stretch, points * stretch

    # The process as a ridge regression with a penalty of 1, which takes any number of rows.
    among = bells(points[centres], points[centres]) + _JITTER * np.eye(len(centres))
    to_weights = np.sqrt(process.curved) * linalg.inv(linalg.cholesky(among))
    to_trend, width = np.sqrt(process.linear), features.shape[1]

    def design(features: Floats, values: Floats) -> Floats:
        at = np.column_stack([value_scale * values, features @ directions])
        return np.hstack([to_trend * features, bells(at, points[centres]) @ to_weights])

    X, middle = design(features, values), np.full(len(disturbances), values[trusted].mean())
    moves = _moves(problem, lambda spectra: design(views.features(spectra), middle), disturbances)
    # What the centres cannot express of a row counts as its noise.
    unexpressed = process.curved - np.square(X[:, width:]).sum(axis=1)
    opinion = _ridge(problem, X, moves, 1 + unexpressed.clip(0))

    share, held_out = _blend(problem, sparse, opinion)
    apart = cdist(points[trusted], points[centres])
    apart[problem.samples[trusted, None] == problem.samples[centres]] = np.inf
    head = Head(
        share=share,
        value_scale=value_scale,
        inputs=tuple(map(views.projection, directions.T)),
        trend=views.projection(to_trend * opinion.coefs[:width], opinion.intercept),
        centres=tuple(map(floats, points[centres])),
        weights=floats(to_weights @ opinion.coefs[width:]),
        reach=_REACH * max(float(np.quantile(apart.min(axis=1), 1 - _FEW)), _JITTER),
    )
    settings = f"{sparse.settings}, and a head"
    return replace(sparse, settings=settings, held_out=held_out, head=head, tuned=4)


def _centres(problem: Problem) -> Ints:
    """One trusted row of each sample, since replicates would pass for a lab without error."""
    rows = np.flatnonzero(problem.trusted)
    firsts = np.unique(problem.samples[rows], return_index=True)[1]
    return np.random.default_rng(0).permutation(rows[firsts])[:_CENTRES]


def _moves(problem: Problem, treat: Callable[[Floats], Floats], disturbances: Floats) -> Floats:
    return response(treat, problem.spectra[problem.trusted].mean(axis=0), disturbances)


def _blend(problem: Problem, sparse: Solution, opinion: _Opinion) -> tuple[float, Floats]:
    """The opinion's share, by the inverse of each mean square error, and the held-out blend."""
    own, other = (float(problem.squares(each.held_out).mean()) for each in (sparse, opinion))
    share = own / (own + other)
    return share, sparse.held_out + share * (opinion.held_out - sparse.held_out)


def _ridge(problem: Problem, X: Floats, moves: Floats, noise: Floats) -> _Opinion:
    """With a penalty of 1, resisting `moves` (r, features) as strongly as is nearly free.

    `noise` (n,) is each row's variance. A sample's rows weigh as one.
    """
    trusted, samples = problem.trusted, problem.samples
    shares = trusted / np.maximum(np.bincount(samples, trusted)[samples], 1)
    roots, y = np.sqrt(shares / noise), np.nan_to_num(problem.y)
    X = np.column_stack([X, np.ones(len(X))])
    weighted = X * roots[:, None]
    gram, disturbed = weighted.T @ weighted, shares.sum() * moves.T @ moves
    opinions = {}
    for strength in _STRENGTHS:
        penalty = np.pad(np.eye(len(disturbed)) + strength**2 * disturbed, (0, 1))
        solved = np.linalg.solve(gram + penalty, weighted.T)
        coefs, held_out = solved @ (roots * y), np.empty(len(y))
        for fold in np.unique(problem.folds):
            out = problem.folds == fold
            # Taking a fold out changes the fit by a system of the fold's own size.
            hat, misses = weighted[out] @ solved[:, out], roots[out] * (y[out] - X[out] @ coefs)
            change = solved[:, out] @ np.linalg.solve(np.eye(out.sum()) - hat, misses)
            held_out[out] = X[out] @ (coefs - change)
        opinions[strength] = _Opinion(coefs[:-1], float(coefs[-1]), held_out)
    squares = {strength: problem.squares(each.held_out) for strength, each in opinions.items()}
    return opinions[strongest_free(squares, samples[trusted])]
