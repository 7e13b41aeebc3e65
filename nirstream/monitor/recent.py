"""A line's latest result and prediction."""

from math import inf

from msgspec import Struct, field

from nirstream.monitor.moments import Now
from nirstream.monitor.pace import Pace
from nirstream.monitor.result import Result


class Recent(Struct):
    """What has arrived in this run, with its steady time. After a restart, nothing is recent."""

    quiet_since: float
    result: Result | None = None
    result_at: float = -inf
    prediction: Result | None = None
    prediction_at: float = -inf
    pace: Pace = field(default_factory=Pace)

    def note(self, result: Result, now: Now) -> None:
        self.result = result
        self.pace.note(now.steady)
        self.result_at = self.quiet_since = now.steady
        if result.status != "rejected":
            self.prediction, self.prediction_at = result, now.steady
