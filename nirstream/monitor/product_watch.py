"""One product of a line: its model, its spectra's trend, and the verdicts on its analytes."""

import math
from collections.abc import Mapping

from nirstream.monitor.accuracy_watch import AccuracyWatches
from nirstream.monitor.alarms.machine import AlarmKey
from nirstream.monitor.analyte_watch import AnalyteWatch
from nirstream.monitor.health import Health, doubtful
from nirstream.monitor.line_state import ProductState
from nirstream.monitor.moments import Now
from nirstream.monitor.products import Product
from nirstream.monitor.result import Verdict
from nirstream.monitor.spectral import SpectralTrend, describe_drift
from nirstream.monitor.spectrum import ScoredSpectrum
from nirstream.monitor.watched_line import WatchedLine

_OUTLIER = doubtful("The spectrum is an outlier: it is unlike the calibration's.")


class ProductWatch:
    """`indicative` names the analytes that stay out of a result's health, which is never all.

    The line collects samples of the `uncalibrated`, which the model does not predict.
    Recipes of one model share the first one's trend, and the alarms about that model.
    """

    def __init__(
        self, line: WatchedLine, name: str, product: Product, calibrations: AccuracyWatches
    ) -> None:
        states, first = line.state.products, product.first_recipe or name
        self.model, self.state = product.model, states.setdefault(name, ProductState())
        self.product, self._name = product, name
        self._shared = states.setdefault(first, ProductState())
        self._settings, self._alarms, self._drifted = line.settings, line.alarms, line.state.drifted
        self.drift_key = AlarmKey("spectral_drift", first)
        self._refused, self._refusal = AlarmKey("model_refused", first), product.refusal
        self.analytes: dict[str, AnalyteWatch] = {}
        for analyte in self.model.analytes:
            limits = product.limits(analyte.name)
            calibration = calibrations.join(name, self.model, analyte, limits)
            self.analytes[analyte.name] = AnalyteWatch(line, name, calibration, limits)
        self.uncalibrated = [name for name, _ in product.lacks(line.settings.collected)]
        marked = {name for name, watch in self.analytes.items() if watch.limits.indicative}
        self.indicative = marked if len(marked) < len(self.analytes) else set()
        of_analytes = (key for watch in self.analytes.values() for key in watch.alarm_keys)
        self.alarm_keys = [self.drift_key, self._refused, *of_analytes]

    @property
    def trend(self) -> SpectralTrend:
        return self._shared.trend

    @property
    def own_names(self) -> tuple[str, ...]:
        """Those on its lab pairs. Recipes are declared alike, so none is judged by its own."""
        return () if self.product.first_recipe else (self._name, *self.state.former_names)

    def earned(self, analyte: str, now: Now) -> Health:
        return self.analytes[analyte].calibration.earned(now, self.own_names)

    def start(self, now: Now) -> None:
        """Brings the alarms into line with the model and settings, which may be new."""
        if self.state.model != self.model.id:
            self.state.model, self.state.trend = self.model.id, SpectralTrend()
            if self.state is self._shared:
                self._alarms.silence(self.drift_key, now)
        if self.state is self._shared and self.model.id in self._drifted:
            self._drifted.remove(self.model.id)
            self.state.trend.strange = 1.0  # until spectra show otherwise
        self._alarms.state(self._refused, self._refusal, now)
        for watch in self.analytes.values():
            if watch.smoothed is None:
                watch.rest(now)

    def observe(self, scored: ScoredSpectrum, step_s: float, settled: bool, now: Now) -> None:
        """Takes a spectrum that was scored while the line was measuring.

        Until it has `settled`, the belt may hold the recipe before.
        """
        state, shared, alarms = self.state, self._shared, self._alarms
        if now.wall - state.last_seen > self._settings.lab_overdue_h * 3600:
            state.running_since = now.wall
        state.last_seen = now.wall
        shared.belt_s += step_s
        if screening := self.model.screening:
            shared.trend.observe(scored, screening, step_s)
            alarms.report(
                self.drift_key,
                shared.trend.drifting(alarms.present(self.drift_key)),
                lambda: describe_drift(scored, self.model, screening),
                now,
                shared.belt_s,
            )
        weight = 1 - math.exp(-step_s / self._settings.smoothing_s)
        for i, watch in enumerate(self.analytes.values()):
            familiar = not (scored.outlier or scored.unsure[i])
            watch.calibration.standing.note_spectrum(familiar, scored.spectrum.time or now.wall)
            if familiar and settled:
                watch.observe(scored.values[i], weight, shared.belt_s, now)
            elif familiar:
                watch.follow(scored.values[i])

    def judge(self, scored: ScoredSpectrum, ceilings: Mapping[str, Health]) -> dict[str, Verdict]:
        """Each analyte's ceiling, made worse by what is wrong with this very spectrum."""
        verdicts = {}
        for i, (name, watch) in enumerate(self.analytes.items()):
            value, unsure, ceiling = scored.values[i], scored.unsure[i], ceilings[name]
            beyond = not watch.analyte.low <= value <= watch.analyte.high
            watch.note_ceiling(
                ceiling, None if scored.outlier or unsure else value, self._shared.belt_s
            )
            verdict = Verdict(
                value=value,
                interval=watch.calibration.expected.interval * scored.widening[i],
                health=ceiling.status,
                reason=ceiling.reason,
                indicative=name in self.indicative,
                unfamiliar=scored.outlier or unsure,
                out_of_range=beyond,
            )
            if scored.outlier:
                verdict = verdict.at_best(_OUTLIER)
            elif unsure:
                reason = f"The spectrum lies outside what the calibration of {name} knows."
                verdict = verdict.at_best(doubtful(reason))
            elif beyond:
                reason = f"The value of {name} is outside the calibrated range."
                verdict = verdict.at_best(doubtful(reason))
            verdicts[name] = verdict
        return verdicts

    def tick(self, running: "ProductWatch | None", now: Now) -> None:
        """`running` is the line's latest product."""
        self._alarms.state(self._refused, self._refusal, now)
        if running is self or now.wall - self.state.last_seen <= self._settings.no_spectra_s:
            return
        if not (running and running.drift_key == self.drift_key):
            self._alarms.silence(self.drift_key, now)
        for watch in self.analytes.values():
            watch.rest(now)
