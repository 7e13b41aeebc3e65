"""Models for tests: a real one, and one so plain that each spectrum states its prediction."""

from functools import cache
from importlib.resources import files

import numpy as np

from nirstream.model.analyte import Analyte
from nirstream.model.model import Model
from nirstream.model.pretreatment import Pretreatment
from nirstream.model.screening import Screening
from nirstream.model.term import Term

TECATOR = files("nirstream.simulator") / "data/tecator.csv.gz"
noise = np.random.default_rng(0)


def plain_model(intercept=0.0, names=("fat",)):
    """Predicts 100 times the first of four channels, with sigma 1, calibrated from 10 to 40.

    Screening sees only the second channel as T2, and the last two as Q.
    """
    analytes = tuple(
        Analyte(
            name=name,
            unit="%",
            low=10,
            high=40,
            error=1.0,
            error_samples=10**6,
            interval=2.0,
            intercept=intercept,
            terms=(Term(channels=(0,), coefficients=(100.0,)),),
        )
        for name in names
    )
    screening = Screening(
        pretreatment=Pretreatment(ranges=((1100, 1300),)),
        centre=(0.5, 0.6, 0.7),
        loadings=((1.0, 0.0, 0.0),),
        variances=(0.01,),
        t2_limit=9.0,
        q_limit=0.01,
        residual_spread=(0.01,) * 3,
        level=0.5,
        level_spread=0.1,
        envelope_low=(0.1, 0.4, 0.5, 0.6),
        envelope_high=(0.4, 0.6, 0.7, 0.8),
        roughness=(1.0,) * 4,
    )
    axis = (1000.0, 1100.0, 1200.0, 1300.0)
    return Model(axis=axis, axis_unit="nm", analytes=analytes, screening=screening)


def plain_spectrum(value=20.0, *, outlier=False):
    """A spectrum for which `plain_model` predicts `value`. No two are the same."""
    return [value / 100, 0.5 + noise.uniform(0, 1e-3), 0.6, 0.9 if outlier else 0.7]


@cache
def tecator():
    """A fat model fitted on the train rows, and the test rows."""
    from nirstream.simulator.demo import fit_tecator

    return fit_tecator()
