"""One analyte of one product: its smoothed prediction, and its accuracy against the lab."""

import math

from msgspec import Struct

from nirstream.errors import InputError
from nirstream.model.analyte import Analyte
from nirstream.model.statistics import compare, t_point
from nirstream.monitor.alarms.machine import Alarms, Key
from nirstream.monitor.lab.accuracy import REMEMBERED_PAIRS, Accuracy, Sigma, assess
from nirstream.monitor.lab.history import History
from nirstream.monitor.records import Now, clock_text, duration_text
from nirstream.monitor.settings import AnalyteSettings, MonitorSettings

_ADOPT_MIN_PAIRS = 20
_DEADBAND_SIGMAS = 0.5

# A sigma from the configuration is taken as exact.
_EXACT = 10**6


class AnalyteState(Struct, omit_defaults=True):
    """`adopted` holds the line's own sigma for each model that has one."""

    smoothed: float | None = None
    adopted: dict[str, Sigma] = {}


class AnalyteWatch:
    def __init__(
        self,
        product: str,
        model_id: str,
        analyte: Analyte,
        limits: AnalyteSettings,
        state: AnalyteState,
        settings: MonitorSettings,
        history: History,
        alarms: Alarms,
    ) -> None:
        self.analyte, self.limits, self.state = analyte, limits, state
        self._product, self._model_id = product, model_id
        self._settings, self._history, self._alarms = settings, history, alarms
        self._spec = Key("out_of_spec", product, analyte.name)
        self._low = -math.inf if limits.low is None else limits.low
        self._high = math.inf if limits.high is None else limits.high
        self.accuracy = self._assess()
        self.interval = self._interval()

    def observe(self, value: float, weight: float, belt_s: float, now: Now) -> None:
        """Takes a prediction into the smoothed one with this weight."""
        state = self.state
        last = value if state.smoothed is None else state.smoothed
        smoothed = state.smoothed = last + weight * (value - last)
        margin = self._deadband() if self._alarms.present(self._spec) else 0.0
        wrong = not self._low + margin <= smoothed <= self._high - margin
        self._alarms.report(self._spec, wrong, self._describe_spec, now, belt_s)

    def rest(self, now: Now) -> None:
        """The product is not running."""
        self.state.smoothed = None
        self._alarms.silence(self._spec, now)

    def review(self, now: Now) -> None:
        """After any change to the pairs."""
        accuracy = self.accuracy = self._assess()
        held = [pair.number for pair in accuracy.held]
        self._history.hold(held, among=held + [pair.number for pair in accuracy.pairs])
        self.report(now)

    def report(self, now: Now) -> None:
        state, name = self._alarms.state, self.analyte.name
        state(Key("rmse_high", self._product, name), self._describe_rmse(), now)
        state(Key("residual_drift", self._product, name), self._describe_drift(), now)
        state(Key("lab_held", self._product, name), self._describe_held(), now)

    def report_overdue(self, running_since: float | None, now: Now) -> None:
        pairs, limit_s = self.accuracy.pairs, self._settings.lab_overdue_h * 3600
        since = max(running_since or now.wall, pairs[-1].sampled_at if pairs else 0)
        self._alarms.report(
            Key("lab_overdue", self._product, self.analyte.name),
            self.limits.checked_by_lab and now.wall - since > limit_s,
            lambda: f"No lab value of {self.analyte.name} has paired since {clock_text(since)}.",
            now,
        )

    def unknown(self, now: Now) -> str:
        """Why the statistics say nothing about the present, if so."""
        pairs = self.accuracy.pairs
        needed = min(self._settings.min_pairs, self._settings.window_pairs)
        if len(pairs) < needed:
            return f"{len(pairs)} of the {needed} lab pairs needed"
        if (age_s := now.wall - pairs[-1].sampled_at) > self._settings.lab_overdue_h * 3600:
            return f"the latest lab pair is {duration_text(age_s)} old"
        return ""

    def adopt_sigma(self, now: Now) -> str:
        """The SEP rather than the RMSE, so that a bias is not adopted along with the scatter."""
        pairs, name = self.accuracy.pairs, self.analyte.name
        if self.limits.sigma:
            raise InputError(f"the configuration sets the sigma of {name}; remove it there first")
        if len(pairs) < _ADOPT_MIN_PAIRS:
            raise InputError(f"{name} has {len(pairs)} pairs, and {_ADOPT_MIN_PAIRS} are needed")
        sep = compare([pair.lab for pair in pairs], [pair.prediction for pair in pairs]).sep
        if not sep > 0:
            raise InputError(f"the residuals of {name} do not vary")
        before = self.accuracy.sigma.value
        self.state.adopted[self._model_id] = Sigma(sep, len(pairs) - 1)
        self.review(now)
        self.interval = self._interval()
        return f"The sigma of {name} is {sep:.3g}, from {len(pairs)} pairs. It was {before:.3g}"

    def own_sigma(self) -> Sigma | None:
        if self.limits.sigma:
            return Sigma(self.limits.sigma, _EXACT)
        return self.state.adopted.get(self._model_id)

    def _interval(self) -> float:
        own = self.own_sigma()
        return t_point(0.975, own.samples) * own.value if own else self.analyte.interval

    def _assess(self) -> Accuracy:
        analyte = self.analyte
        pairs = self._history.pairs(self._product, self._model_id, analyte.name, REMEMBERED_PAIRS)
        sigma = self.own_sigma() or Sigma(analyte.error, analyte.error_samples)
        return assess(pairs, analyte, sigma, self._settings.window_pairs, self.limits.rmse_limit)

    def _deadband(self) -> float:
        if self.limits.deadband is not None:
            return self.limits.deadband
        return min(_DEADBAND_SIGMAS * self.accuracy.sigma.value, (self._high - self._low) / 10)

    def _amount(self, value: float, digits: int = 3) -> str:
        return f"{value:.{digits}g} {self.analyte.unit}".strip()

    def _describe_spec(self) -> str:
        value = self.state.smoothed or 0.0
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
        bias = sum(pair.lab - pair.prediction for pair in drift) / len(drift)
        return (
            f"Predictions of {self.analyte.name} are {self._amount(abs(bias))} too "
            f"{'low' if bias > 0 else 'high'} over the last {len(drift)} lab values "
            f"(sigma {self.accuracy.sigma.value:.3g}). "
            f"The drift probably began by {clock_text(drift[0].sampled_at)}."
        )

    def _describe_held(self) -> str:
        if not (held := self.accuracy.held):
            return ""
        pair, more = held[-1], f" So are {len(held) - 1} more." if len(held) > 1 else ""
        sample = repr(pair.sample_id) if pair.sample_id else f"of {clock_text(pair.sampled_at)}"
        return (
            f"The lab's {self.analyte.name} of {self._amount(pair.lab, 6)} for sample {sample} "
            f"is held as a likely typing error: the prediction was {pair.prediction:.4g}.{more}"
        )
