"""One analyte of one product: its smoothed prediction, and its accuracy against the lab."""

import math
from typing import NamedTuple

from nirstream.errors import InputError
from nirstream.model.analyte import Analyte
from nirstream.model.model import Model
from nirstream.model.statistics import compare
from nirstream.monitor.alarms.machine import AlarmKey, Alarms
from nirstream.monitor.health import GOOD, Health, doubtful
from nirstream.monitor.lab.accuracy import (
    FEW_PAIRS,
    REMEMBERED_PAIRS,
    Accuracy,
    Sigma,
    assess,
    trimmed_rmse,
)
from nirstream.monitor.lab.history import History
from nirstream.monitor.lab.records import LabValue, Pair
from nirstream.monitor.line_state import AnalyteState, LineState
from nirstream.monitor.moments import Now, clock_text, duration_text
from nirstream.monitor.settings import AnalyteSettings, MonitorSettings

_ADOPT_MIN_PAIRS = 20
_DEADBAND_SIGMAS = 0.5

# With a larger share of the calibrated range as sigma, the 95% interval would span all of it.
_USELESS_SIGMA = 0.25

# This many new pairs must agree with a restored calibration before its numbers are used again.
_PAIRS_AFTER_RESTORE = 2


class WatchedLine(NamedTuple):
    """What all of a line's watches share."""

    settings: MonitorSettings
    state: LineState
    history: History
    alarms: Alarms


class AnalyteWatch:
    """`expected` is the analyte with the error and the interval that hold on this line."""

    def __init__(
        self,
        line: WatchedLine,
        product: str,
        model: Model,
        analyte: Analyte,
        limits: AnalyteSettings,
    ) -> None:
        name, analytes = analyte.name, line.state.products[product].analytes
        self.analyte, self.limits, self.predictor = analyte, limits, model.predictors[name]
        self._product, self._screened = product, model.screening is not None
        self._settings, self._history, self._alarms = line.settings, line.history, line.alarms
        if name not in analytes or analytes[name].predictor != self.predictor:
            analytes[name] = AnalyteState(self.predictor)
        self._state, self._standing = analytes[name], line.state.standing(name, self.predictor)
        self._standing.no_good |= name in model.provenance.no_good
        self._spec = AlarmKey("out_of_spec", product, name)
        self._low = -math.inf if limits.low is None else limits.low
        self._high = math.inf if limits.high is None else limits.high
        self.expected, self.accuracy = self._assess()
        self._in_question = self._find_questions()

    @property
    def smoothed(self) -> float | None:
        return self._state.smoothed

    def observe(self, value: float, weight: float, belt_s: float, now: Now) -> None:
        """Takes a prediction into the smoothed one with this weight."""
        state = self._state
        last = value if state.smoothed is None else state.smoothed
        smoothed = state.smoothed = last + weight * (value - last)
        margin = self._deadband() if self._alarms.present(self._spec) else 0.0
        wrong = not self._low + margin <= smoothed <= self._high - margin
        self._alarms.report(self._spec, wrong, self._describe_spec, now, belt_s)

    def rest(self, now: Now) -> None:
        """There is no smoothed prediction to watch."""
        self._state.smoothed = None
        self._alarms.silence(self._spec, now)

    def review(self, now: Now) -> None:
        """After any change to the pairs or to sigma."""
        self.expected, self.accuracy = self._assess()
        self._history.values.hold(self.accuracy.held, among=self.accuracy.assessed)
        self._in_question = self._find_questions()
        self.report(now)

    def report(self, now: Now) -> None:
        state, name = self._alarms.state, self.analyte.name
        state(AlarmKey("rmse_high", self._product, name), self._describe_rmse(), now)
        state(AlarmKey("residual_drift", self._product, name), self._describe_drift(), now)
        state(AlarmKey("lab_held", self._product, name), self._describe_held(), now)

    def report_overdue(self, running_since: float | None, now: Now) -> None:
        pairs, limit_s = self.accuracy.pairs, self._settings.lab_overdue_h * 3600
        since = max(running_since or now.wall, pairs[-1].sampled_at if pairs else 0)
        self._alarms.report(
            AlarmKey("lab_overdue", self._product, self.analyte.name),
            self.limits.checked_by_lab and now.wall - since > limit_s,
            lambda: f"No lab value of {self.analyte.name} has paired since {clock_text(since)}.",
            now,
        )

    def unknown(self, now: Now) -> str:
        """Why the statistics say nothing about the present, if so."""
        return self._too_few_or_old(self.accuracy.pairs, now)

    def earned(self, now: Now) -> Health:
        """The best health that the evidence for this calibration allows, whatever the alarms."""
        name, restored_at = self.analyte.name, self._standing.restored_at
        if self._standing.no_good and not self._standing.own_sigma(self.limits):
            return doubtful(f"The fit found {name} no good, and the line has no sigma of its own.")
        evidence = [
            pair
            for pair in self.accuracy.pairs[-self._settings.window_pairs :]
            if not pair.with_outliers and pair.sampled_at > (restored_at or 0)
        ]
        residuals, limit = [pair.residual for pair in evidence], self.accuracy.limit(len(evidence))
        few = len(evidence) < FEW_PAIRS
        if few and trimmed_rmse(residuals) > limit:
            return doubtful(f"The first {len(evidence)} lab values of {name} are far off.")
        if not self.limits.checked_by_lab:
            return GOOD
        if restored_at and len(evidence) < _PAIRS_AFTER_RESTORE:
            return doubtful(
                f"The line was restored from a backup, and {name} may have drifted since. "
                f"It needs {_PAIRS_AFTER_RESTORE} new lab values, or `nirstream line vouch`."
            )
        why = self._too_few_or_old(evidence, now)
        if not why and few and math.hypot(*residuals) > limit * math.sqrt(len(residuals)):
            why = f"one of only {len(evidence)} lab values is far from its prediction"
        if not why:
            return GOOD
        reason = f"The accuracy of {name} is unknown: {why}."
        if self._screened:
            return Health("maintenance_required", reason)
        return doubtful(f"{reason} The model has no screening.")

    def adopt_sigma(self) -> str:
        """The SEP rather than the RMSE, so that a bias is not adopted along with the scatter."""
        analyte, name = self.analyte, self.analyte.name
        pairs = [pair for pair in self.accuracy.pairs if not pair.with_outliers]
        if self.limits.sigma:
            raise InputError(f"the configuration sets the sigma of {name}; remove it there first")
        if len(pairs) < _ADOPT_MIN_PAIRS:
            raise InputError(f"{name} has {len(pairs)} pairs, and {_ADOPT_MIN_PAIRS} are needed")
        sep = compare([pair.lab for pair in pairs], [pair.prediction for pair in pairs]).sep
        if not sep > 0:
            raise InputError(f"the residuals of {name} do not vary")
        if sep > _USELESS_SIGMA * (analyte.high - analyte.low):
            raise InputError(
                f"with a sigma of {sep:.3g}, the interval of {name} would span its whole "
                f"calibrated range of {analyte.low:g} to {analyte.high:g}. Repair the model instead"
            )
        before = self.accuracy.sigma.value
        self._standing.adopted = Sigma(sep, len(pairs) - 1)
        return f"The sigma of {name} is {sep:.3g}, from {len(pairs)} pairs. It was {before:.3g}"

    def _too_few_or_old(self, pairs: list[Pair], now: Now) -> str:
        needed = min(self._settings.min_pairs, self._settings.window_pairs)
        if len(pairs) < needed:
            return f"{len(pairs)} of the {needed} lab pairs needed"
        if (age_s := now.wall - pairs[-1].sampled_at) > self._settings.lab_overdue_h * 3600:
            return f"the latest lab pair is {duration_text(age_s)} old"
        return ""

    def _assess(self) -> tuple[Analyte, Accuracy]:
        analyte, settings = self._standing.on_this_line(self.analyte, self.limits), self._settings
        accuracy = assess(
            self._history.values.pairs(self.predictor, analyte.name, REMEMBERED_PAIRS),
            analyte,
            window_pairs=settings.window_pairs,
            min_pairs=settings.min_pairs,
            rmse_limit=self.limits.rmse_limit,
        )
        return analyte, accuracy

    def _find_questions(self) -> list[LabValue]:
        """The values that are held because it is unclear which sample they are of."""
        return [
            v
            for v in self._history.values.held()
            if v.analyte == self.analyte.name and not v.spectra
        ]

    def _deadband(self) -> float:
        if self.limits.deadband is not None:
            return self.limits.deadband
        return min(_DEADBAND_SIGMAS * self.accuracy.sigma.value, (self._high - self._low) / 10)

    def _amount(self, value: float, digits: int = 3) -> str:
        return f"{value:.{digits}g} {self.analyte.unit}".strip()

    def _describe_spec(self) -> str:
        value = self.smoothed or 0.0
        side, limit = ("below", self._low) if value < self._low else ("above", self._high)
        return (
            f"The smoothed {self.analyte.name} is {self._amount(value, 4)}, "
            f"{side} its limit of {self._amount(limit, 4)}."
        )

    def _describe_rmse(self) -> str:
        if not self.accuracy.rmse_high:
            return ""
        window = self.accuracy.window
        return (
            f"The RMSE of {self.analyte.name} over the last {window.count} lab values is "
            f"{self._amount(window.rmse)}, against a limit of {self.accuracy.rmse_limit:.3g} "
            f"(bias {window.bias:+.3g}, SEP {window.sep:.3g})."
        )

    def _describe_drift(self) -> str:
        if not (drift := self.accuracy.drift):
            return ""
        bias = sum(pair.residual for pair in drift) / len(drift)
        return (
            f"Predictions of {self.analyte.name} are {self._amount(abs(bias))} too "
            f"{'low' if bias > 0 else 'high'} over the last {len(drift)} lab values "
            f"(sigma {self.accuracy.sigma.value:.3g}). "
            f"The drift probably began by {clock_text(drift[0].sampled_at)}."
        )

    def _describe_held(self) -> str:
        if self._in_question:
            value = self._in_question[-1]
            return (
                f"The lab's {value.analyte} of {self._amount(value.value or 0, 6)} for sample "
                f"{value.sample_id!r} (number {value.number}) is held: {value.reason}."
            )
        if not (held := self.accuracy.held):
            return ""
        pair, more = held[-1], f" So are {len(held) - 1} more." if len(held) > 1 else ""
        sample = repr(pair.sample_id) if pair.sample_id else f"of {clock_text(pair.sampled_at)}"
        return (
            f"The lab's {self.analyte.name} of {self._amount(pair.lab, 6)} for sample {sample} "
            f"is held as a likely typing error: the prediction was {pair.prediction:.4g}.{more}"
        )
