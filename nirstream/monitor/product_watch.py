"""One product of a line: its model, its spectra's trend, and the verdicts on its analytes."""

import math
from collections.abc import Mapping

from nirstream.monitor.alarms.machine import AlarmKey
from nirstream.monitor.analyte_watch import AnalyteWatch, WatchedLine
from nirstream.monitor.health import Health, doubtful
from nirstream.monitor.line_state import ProductState
from nirstream.monitor.moments import Now
from nirstream.monitor.products import Product
from nirstream.monitor.result import Verdict
from nirstream.monitor.spectral import SpectralTrend, describe_drift
from nirstream.monitor.spectrum import ScoredSpectrum

_OUTLIER = doubtful("The spectrum is an outlier: it is unlike the calibration's.")


class ProductWatch:
    """`indicative` names the analytes that stay out of a result's health, which is never all."""

    def __init__(self, line: WatchedLine, name: str, product: Product) -> None:
        self.model, self.state = product.model, line.state.products.setdefault(name, ProductState())
        self._settings, self._alarms = line.settings, line.alarms
        self._drift = AlarmKey("spectral_drift", name)
        self._refused, self._refusal = AlarmKey("model_refused", name), product.refusal
        self.analytes = {
            analyte.name: AnalyteWatch(
                line, name, self.model, analyte, product.limits(analyte.name)
            )
            for analyte in self.model.analytes
        }
        marked = {name for name, watch in self.analytes.items() if watch.limits.indicative}
        self.indicative = marked if len(marked) < len(self.analytes) else set()

    def start(self, now: Now) -> None:
        """Brings the alarms into line with the model and settings, which may be new."""
        if self.state.model != self.model.id:
            self.state.model, self.state.trend = self.model.id, SpectralTrend()
            self._alarms.silence(self._drift, now)
        self._alarms.state(self._refused, self._refusal, now)
        for watch in self.analytes.values():
            if watch.smoothed is None:
                watch.rest(now)
            watch.review(now)

    def observe(self, scored: ScoredSpectrum, step_s: float, now: Now) -> None:
        """Takes a spectrum that was scored while the line was measuring."""
        state, alarms = self.state, self._alarms
        if now.wall - state.last_seen > self._settings.lab_overdue_h * 3600:
            state.running_since = now.wall
        state.last_seen = now.wall
        state.belt_s += step_s
        if screening := self.model.screening:
            state.trend.observe(scored, screening, step_s)
            alarms.report(
                self._drift,
                state.trend.drifting(alarms.present(self._drift)),
                lambda: describe_drift(scored, self.model, screening),
                now,
                state.belt_s,
            )
        if not scored.outlier:
            weight = 1 - math.exp(-step_s / self._settings.smoothing_s)
            for i, watch in enumerate(self.analytes.values()):
                if not scored.unsure[i]:
                    watch.observe(scored.values[i], weight, state.belt_s, now)

    def judge(self, scored: ScoredSpectrum, ceilings: Mapping[str, Health]) -> dict[str, Verdict]:
        """Each analyte's ceiling, made worse by what is wrong with this very spectrum."""
        verdicts = {}
        for i, (name, watch) in enumerate(self.analytes.items()):
            value, unsure, ceiling = scored.values[i], scored.unsure[i], ceilings[name]
            beyond = not watch.analyte.low <= value <= watch.analyte.high
            verdict = Verdict(
                value=value,
                interval=watch.expected.interval * scored.widening[i],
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

    def tick(self, current: bool, now: Now) -> None:
        """`current` says that this is the line's latest product."""
        resting = not current and now.wall - self.state.last_seen > self._settings.no_spectra_s
        self._alarms.state(self._refused, self._refusal, now)
        if resting:
            self._alarms.silence(self._drift, now)
        for watch in self.analytes.values():
            if resting:
                watch.rest(now)
            watch.report(now)
            watch.report_overdue(None if resting else self.state.running_since, now)
