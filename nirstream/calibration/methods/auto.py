"""`auto`: a consensus that resists disturbances, its sparse copy, and a second opinion."""

from collections.abc import Sequence
from dataclasses import replace

from nirstream.calibration.methods.candidates import smooth_ones
from nirstream.calibration.methods.consensus import Consensus, fit_consensus
from nirstream.calibration.methods.curvature import predictions
from nirstream.calibration.methods.distilling import distil
from nirstream.calibration.methods.disturbances import strongest_free, to_resist
from nirstream.calibration.methods.search import Problem, Solution
from nirstream.calibration.methods.second_opinion import with_second_opinion
from nirstream.calibration.methods.views import grid
from nirstream.model.arrays import Floats
from nirstream.model.pretreatment import Pretreatment

# Strengths of the disturbances. The first is tried, and then one of the others.
_USUAL, _STRONG, _WEAK = 0.4, 1.5, 0.1


def fit_auto(
    problem: Problem,
    pretreatments: Sequence[Pretreatment],
    plain: Consensus,
    most: int | None = None,
    *,
    linear: bool = False,
) -> Solution:
    """From the `plain` consensus of this problem, with at most `most` channels.

    Of 100 or more channels it never uses more than half. A `linear` model has no head or curve.
    """
    channels = len(pretreatments[0].channels(problem.axis))
    most = min(channels // 2 if channels >= 100 else channels, most or channels)
    unit = to_resist(problem.spectra[problem.trusted], problem.samples[problem.trusted])
    strength, consensus = _strongest(problem, pretreatments, unit, plain)
    if strength:
        problem = replace(problem, disturbances=strength * unit)

    # The second opinion's channels count too, unless every channel is allowed anyway.
    reserved = len(grid(channels)) if most < channels else 0
    alone = reserved > most / 2
    sparse = distil(problem, consensus, unit, most if alone else most - reserved, linear)
    if strength:
        sparse = replace(sparse, settings=f"{sparse.settings}, resistance {strength:g}")
    if alone:
        return sparse
    return with_second_opinion(problem, smooth_ones(pretreatments), unit, sparse, linear=linear)


def _strongest(
    problem: Problem, pretreatments: Sequence[Pretreatment], unit: Floats, plain: Consensus
) -> tuple[float, Consensus]:
    """The greatest strength of disturbances that is nearly free, and the consensus under it."""
    fits = {0.0: plain}

    def best_with(strength: float) -> float:
        fits[strength] = fit_consensus(
            replace(problem, disturbances=strength * unit), pretreatments
        )
        squares = {s: problem.squares(predictions(problem, k.held_out)) for s, k in fits.items()}
        return strongest_free(squares, problem.samples[problem.trusted])

    best = best_with(_STRONG if best_with(_USUAL) == _USUAL else _WEAK)
    return best, fits[best]
