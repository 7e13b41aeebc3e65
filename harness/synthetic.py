"""Spectra and models of any size, for timing: real ones come in only a few."""

import numpy as np

from nirstream.model.analyte import Analyte
from nirstream.model.model import Model
from nirstream.model.pretreatment import Pretreatment, SavitzkyGolay
from nirstream.model.record import floats
from nirstream.model.screening import Screening, kinks
from nirstream.model.term import Term

_COMPONENTS = 8


def spectra(count, channels, seed=0):
    """Mixtures of eight broad bands on a baseline, with noise: (count, channels)."""
    rng, position = np.random.default_rng(seed), np.linspace(0, 1, channels)
    bands = np.exp(-0.5 * ((position - np.linspace(0.1, 0.9, _COMPONENTS)[:, None]) / 0.05) ** 2)
    mixed = 0.3 + rng.uniform(0.1, 0.3, (count, _COMPONENTS)) @ bands
    return mixed + rng.normal(0, 1e-4, mixed.shape)


def model(channels, analytes=1):
    """SNV, a first derivative and a quarter of the channels, screened by eight components."""
    rng, axis = np.random.default_rng(1), np.linspace(1000, 2200, channels)
    snv, raw = Pretreatment(scatter="snv"), spectra(200, channels, seed=2)
    treated = snv.apply(raw, axis)
    centred = treated - treated.mean(axis=0)
    loadings = np.linalg.svd(centred, full_matrices=False).Vh[:_COMPONENTS]
    residuals = centred - centred @ loadings.T @ loadings

    def analyte(number):
        term = Term(
            pretreatment=Pretreatment(scatter="snv", savgol=SavitzkyGolay(15, 2, 1)),
            channels=tuple(rng.choice(channels, channels // 4, replace=False).tolist()),
            coefficients=floats(rng.normal(size=channels // 4)),
        )
        return Analyte(
            name=f"a{number}",
            low=0,
            high=40,
            error=1,
            error_samples=100,
            interval=2,
            intercept=20,
            terms=(term,),
        )

    screening = Screening(
        pretreatment=snv,
        centre=floats(treated.mean(axis=0)),
        loadings=tuple(map(floats, loadings)),
        variances=floats((centred @ loadings.T).var(axis=0)),
        t2_limit=30,
        q_limit=float(5 * (residuals**2).sum(axis=1).mean()),
        residual_spread=floats(residuals.std(axis=0)),
        level=float(raw.mean()),
        level_spread=float(raw.mean(axis=1).std()),
        envelope_low=floats(raw.min(axis=0)),
        envelope_high=floats(raw.max(axis=0)),
        roughness=floats(kinks(centred, np.arange(channels), channels).mean(axis=0)),
    )
    return Model(
        axis=floats(axis), analytes=tuple(map(analyte, range(analytes))), screening=screening
    )
