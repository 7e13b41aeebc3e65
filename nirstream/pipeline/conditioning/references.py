"""From counts to reflectance: (scan - dark) / (white - dark), with the references that last came.

A white that differs sharply from the last may be a dirty tile, or may be a new lamp. Nothing in
the counts tells which. So it is used, but in doubt, until one like the last comes or a person
accepts it.

A film on the tile may take little light, but just where the model looks. So each new white is also
tried on the first sound scan, against the last white that passed this trial.
"""

import sqlite3
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from nirstream.config.schema import LineConfig
from nirstream.errors import InputError
from nirstream.model.analyte import Analyte
from nirstream.model.arrays import Floats, measured
from nirstream.model.figures import signed_figure
from nirstream.monitor.moments import Now
from nirstream.monitor.reference_state import ReferenceState
from nirstream.monitor.spectrum import ScoredSpectrum, Spectrum
from nirstream.pipeline.conditioning.saturation import highest, saturated
from nirstream.store.held_arrays import HeldArrays

# Channels with less of the strongest one's light are too noisy to compare.
_LIT_SHARE = 0.1

# A few channels may differ by any amount: a pixel dies, or flickers.
_SHAPE_QUANTILE = 0.98

# About three sigma. Noise in two sound whites must not reach it.
_MOST_INTERVALS = 1.5


class References:
    """Changes `state` in place. A span is white less dark, and NaN where that means nothing."""

    def __init__(
        self, line: str, config: LineConfig, state: ReferenceState, db: sqlite3.Connection
    ) -> None:
        self._settings, self._state, self._store = config.references, state, HeldArrays(db, line)
        self._needed = ("dark", "white") if config.fields.dark else ("white",)
        self._arrays = {
            name: array
            for name in self._needed
            if name in state.times and (array := self._store.get(name)) is not None
        }
        self._trusted, self._tried = (
            None if state.level is None else self._store.get(name)
            for name in ("trusted span", "tried span")
        )
        self._derive()

    def news_in(self, scan: Spectrum) -> dict[str, Floats]:
        """A reference that is merely repeated with each scan is no newer for that."""
        alone = scan.values is None and not scan.fault
        return {
            name: array
            for name, array in (("dark", scan.dark), ("white", scan.white))
            if array is not None
            and (
                alone or name not in self._arrays or array.tobytes() != self._arrays[name].tobytes()
            )
        }

    def renew(self, news: dict[str, Floats], time: float | None, now: Now) -> str:
        """Returns the doubt about them, for the caller to put into the state."""
        taken = min(time or now.wall, now.wall)
        for name, array in news.items():
            self._arrays[name] = array
            self._store.hold(name, array)
        if "dark" in news:
            self._state.dark_time = taken
        if "white" in news:
            self._state.white_time, self._state.trial = taken, "due"
        self._derive()
        if self._span is None:
            return self._state.doubt
        lit = self._span[np.isfinite(self._span)]
        self._state.level = float(lit.mean()) if len(lit) else 0.0
        if doubt := _difference(self._span, self._trusted, self._settings.max_change):
            return doubt
        if 2 * len(lit) > len(self._span):
            self._trust(self._span)
            if self._tried is None or len(self._tried) != len(self._span):
                self._pass(self._span)
        return self._state.doubt if self._state.trial == "failed" else ""

    @property
    def trial_is_due(self) -> bool:
        return self._state.trial == "due" and not self._state.doubt

    def as_before(self, scan: Spectrum) -> Spectrum:
        """Its reflectance under the shape of the last white that passed, at the new one's level."""
        assert self._span is not None
        assert scan.values is not None
        if self._tried is None or len(self._tried) != len(self._span):
            return scan
        with np.errstate(all="ignore"):
            ratios = self._span / self._tried
            known = ratios[np.isfinite(ratios)]
            level = float(np.median(known)) if len(known) else 1.0
            return replace(scan, values=scan.values * ratios / level)

    def try_white(
        self, scored: ScoredSpectrum, before: ScoredSpectrum, analytes: Sequence[Analyte]
    ) -> str:
        """Returns the doubt, if the white moves a prediction of one scan far from `before`."""
        assert self._span is not None
        for analyte, new, old in zip(analytes, scored.values, before.values, strict=True):
            if abs(new - old) > _MOST_INTERVALS * analyte.interval:
                self._state.trial = "failed"
                move = f"{signed_figure(new - old)} {analyte.unit}".strip()
                return f"The shape of the new white reference moves {analyte.name} by {move}."
        self._pass(self._span)
        return ""

    def accept(self) -> None:
        if self._span is None or not self._state.doubt:
            raise InputError("no white reference is in doubt")
        self._trust(self._span)
        self._pass(self._span)

    def reflectance(self, scan: Spectrum) -> Spectrum:
        """Or a fault, if there are no references that fit."""
        if scan.values is None:
            return scan
        if self._span is None or len(self._span) != len(scan.values):
            return replace(scan, values=None, fault=self._why_not(len(scan.values)))
        counts = measured(scan.values)
        full = saturated(counts, self._settings.saturation, self._white_peak)
        if full is not None:
            counts[full] = np.nan
        with np.errstate(all="ignore"):
            values = (counts - self._dark) / self._span
        return replace(scan, values=values, saturated=self._clipped or full is not None)

    def _derive(self) -> None:
        self._span: Floats | None = None
        self._dark: Floats | float = 0.0
        self._white_peak, self._clipped = 0.0, False
        lengths = {len(array) for array in self._arrays.values()}
        if len(self._arrays) < len(self._needed) or len(lengths) > 1:
            return
        white = measured(self._arrays["white"])
        if "dark" in self._arrays:
            self._dark = measured(self._arrays["dark"])
        span, self._white_peak = white - self._dark, highest(white)
        if (full := saturated(white, self._settings.saturation)) is not None:
            span[full], self._clipped = np.nan, True
        self._span = np.where(span > 0, span, np.nan)

    def _trust(self, span: Floats) -> None:
        self._trusted = span
        self._store.hold("trusted span", span)

    def _pass(self, span: Floats) -> None:
        self._tried, self._state.trial = span, "passed"
        self._store.hold("tried span", span)

    def _why_not(self, channels: int) -> str:
        if lacking := [name for name in self._needed if name not in self._arrays]:
            return f"no {' or '.join(lacking)} reference has come, and counts need one"
        name = next(name for name, array in self._arrays.items() if len(array) != channels)
        return (
            f"the scan has {channels} channels, and the {name} reference {len(self._arrays[name])}"
        )


def _difference(span: Floats, trusted: Floats | None, most: float) -> str:
    """How the light has changed, if its level has by more than `most` or its shape by half that."""
    if trusted is None or len(trusted) != len(span):
        return ""
    with np.errstate(all="ignore"):
        ratios = (span / trusted)[trusted > _LIT_SHARE * highest(trusted)]
        ratios = ratios[np.isfinite(ratios)]
        if not len(ratios):
            return "The new white reference has no usable light where the last one had."
        level = float(np.median(ratios))
        shape = float(np.quantile(np.abs(ratios / level - 1), _SHAPE_QUANTILE, method="lower"))
    if abs(level - 1) > most:
        return f"The new white reference, less the dark, has {level:.0%} of the last one's light."
    if shape > most / 2:
        return f"The new white reference, less the dark, has changed its shape by {shape:.0%}."
    return ""
