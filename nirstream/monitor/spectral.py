"""Warning without the lab: a run of spectra that are unlike the calibration's."""

import math

import numpy as np

from nirstream.model.arrays import Floats
from nirstream.model.figures import figure
from nirstream.model.model import Model
from nirstream.model.screening import Screening
from nirstream.monitor.saved import Saved
from nirstream.monitor.spectrum import ScoredSpectrum

# The share of strange spectra is averaged over time, so the scan rate does not matter. A lasting
# change passes the upper limit in 14 s, and a burst of 5 s reaches 0.4.
_AVERAGE_S = 10.0
_MOSTLY, _SELDOM = 0.75, 0.3

# A slow instrument's spectra count as no longer than this, so that it takes at least 10 of them.
_LONGEST_STEP_S = 1.5

_LEVEL_SPREADS = 3.0
_REGIONS = 3
_ANALYTES = 10


class SpectralTrend(Saved):
    """Running averages. T2 and Q are shares of their limits, and `level` is in spreads."""

    strange: float = 0.0
    t2: float = 0.0
    q: float = 0.0
    level: float = 0.0

    def observe(self, scored: ScoredSpectrum, screening: Screening, step_s: float) -> None:
        weight = 1 - math.exp(-min(step_s, _LONGEST_STEP_S) / _AVERAGE_S)
        level = (scored.level - screening.level) / (screening.level_unit or math.inf)
        # The alarm holds for every analyte, so a few that are unsure are doubtful on their own.
        unsure = 2 * sum(scored.unsure) >= len(scored.unsure) > 0
        strange = scored.outlier or unsure or abs(level) > _LEVEL_SPREADS
        self.strange += weight * (strange - self.strange)
        # Capped, so that one wild spectrum does not colour the averages for minutes.
        self.t2 += weight * (min(scored.t2 / screening.t2_limit, 100) - self.t2)
        self.q += weight * (min(scored.q / screening.q_limit, 100) - self.q)
        self.level += weight * (max(-100, min(level, 100)) - self.level)

    def drifting(self, already: bool) -> bool:
        return self.strange > (_SELDOM if already else _MOSTLY)


def describe_drift(scored: ScoredSpectrum, model: Model, screening: Screening) -> str:
    """What is strange about the latest spectrum."""
    findings, spectrum = [], np.array(scored.absorbance, dtype=np.float64)
    if scored.q > screening.q_limit:
        findings.append(
            f"their shape has changed (Q is {scored.q / screening.q_limit:.1f} times its limit), "
            f"most at {_regions(spectrum, model, screening)}"
        )
    elif (spike := model.spike(spectrum)) is not None:
        findings.append(f"they have a spike or noise at {spike:.0f} {model.axis_unit}".strip())
    elif any(scored.unsure):
        findings.append(f"their shape has changed, most at {_regions(spectrum, model, screening)}")
    if scored.t2 > screening.t2_limit:
        findings.append(
            f"they are extreme (T2 is {scored.t2 / screening.t2_limit:.1f} times its limit)"
        )
    if abs(scored.level - screening.level) > _LEVEL_SPREADS * screening.level_unit:
        light = "less" if scored.level > screening.level else "more"
        findings.append(
            f"{light} light arrives (mean absorbance {figure(scored.level)}, "
            f"calibrated at {figure(screening.level)})"
        )
    if advice := model.noise_advice(spectrum[None]):
        findings.append(advice)
    what = "; ".join(findings) or "many recent ones, though not the latest"
    return f"The spectra are unlike the calibration's: {what}.{_effects(scored, model)}"


def _effects(scored: ScoredSpectrum, model: Model) -> str:
    """Each analyte's interval for this spectrum, the widest first. A fixed one tells nothing."""
    widened = sorted(zip(scored.widening, model.analytes, strict=True), key=lambda pair: -pair[0])
    effects = [
        f"{analyte.name} by {figure(widening * analyte.interval, 2)} {analyte.unit}".strip()
        + f" (usually {figure(analyte.interval, 2)})"
        for widening, analyte in widened[:_ANALYTES]
        if analyte.leverage.probes
    ]
    return f" The values may be off: {', '.join(effects)}." if effects else ""


def _regions(spectrum: Floats, model: Model, screening: Screening) -> str:
    """Where on the axis the residual is largest, relative to its usual spread."""
    # In the single precision that is kept, a spectrum that was all but flat has no shape at all.
    residual = np.nan_to_num(screening.residuals(spectrum[None], model.positions)[0])
    spread = np.array(screening.residual_spread)
    size = np.abs(residual) / np.maximum(spread, np.median(spread) or 1.0)
    positions = model.positions[screening.pretreatment.channels(model.positions)]
    large = np.flatnonzero(size >= size.max() / 2)
    runs = np.split(large, np.flatnonzero(np.diff(large) > max(len(size) // 50, 1)) + 1)
    strongest = sorted(runs, key=lambda run: -size[run].sum())[:_REGIONS]
    spans = sorted((positions[run].min(), positions[run].max()) for run in strongest)
    text = ", ".join(f"{a:.0f}" if a == b else f"{a:.0f} to {b:.0f}" for a, b in spans)
    return f"{text} {model.axis_unit}".strip()
