"""One analyte of one product: its smoothed prediction, against that product's limits."""

import math

from nirstream.monitor.accuracy_watch import AccuracyWatch
from nirstream.monitor.alarms.machine import AlarmKey
from nirstream.monitor.health import Health
from nirstream.monitor.lab.accuracy import Accuracy
from nirstream.monitor.line_state import AnalyteState
from nirstream.monitor.moments import Now
from nirstream.monitor.settings import AnalyteSettings
from nirstream.monitor.watched_line import WatchedLine

_DEADBAND_SIGMAS = 0.5

# Of `smoothing_s`. A shorter doubt mars the average less than a new start would.
_LASTING_SHARE = 0.1


class AnalyteWatch:
    """`calibration` watches its accuracy, perhaps for other products too."""

    def __init__(
        self, line: WatchedLine, product: str, calibration: AccuracyWatch, limits: AnalyteSettings
    ) -> None:
        self.calibration, self.analyte, self.limits = calibration, calibration.analyte, limits
        name, analytes = self.analyte.name, line.state.products[product].analytes
        if name not in analytes or analytes[name].predictor != calibration.predictor:
            analytes[name] = AnalyteState(calibration.predictor)
        self._state, self._alarms = analytes[name], line.alarms
        self._smoothing_s = line.settings.smoothing_s
        self._spec = AlarmKey("out_of_spec", product, name)
        self._low = -math.inf if limits.low is None else limits.low
        self._high = math.inf if limits.high is None else limits.high

    @property
    def accuracy(self) -> Accuracy:
        return self.calibration.accuracy

    @property
    def alarm_keys(self) -> list[AlarmKey]:
        return [self._spec, *self.calibration.alarm_keys.values()]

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

    def follow(self, value: float) -> None:
        """While the last product may still be on the belt, these limits do not hold."""
        self._state.smoothed = value

    def note_ceiling(self, ceiling: Health, value: float | None, belt_s: float) -> None:
        """Once numbers are usable again, the average starts anew if doubtful ones weigh in it.

        `value` is None for an unfamiliar spectrum.
        """
        state, since = self._state, self._state.doubted_since
        if since is None:
            if ceiling.status == "out_of_specification":
                state.doubted_since = belt_s
        elif ceiling.usable and value is not None:
            state.doubted_since = None
            if belt_s - since > _LASTING_SHARE * self._smoothing_s:
                state.smoothed = value

    def rest(self, now: Now) -> None:
        """There is no smoothed prediction to watch."""
        self._state.smoothed = None
        self._alarms.silence(self._spec, now)

    def _deadband(self) -> float:
        if self.limits.deadband is not None:
            return self.limits.deadband
        return min(_DEADBAND_SIGMAS * self.accuracy.sigma.value, (self._high - self._low) / 10)

    def _describe_spec(self) -> str:
        value = self.smoothed or 0.0
        nearer_low = value - self._low < self._high - value
        side, limit = ("below", self._low) if nearer_low else ("above", self._high)
        if self._low <= value <= self._high:
            side = "still close to"
        return (
            f"The smoothed {self.analyte.name} is {self.calibration.amount(value, 4)}, "
            f"{side} its limit of {self.calibration.amount(limit, 4)}."
        )
