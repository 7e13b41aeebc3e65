"""Asking for a lab sample when one would teach the most, and no more often than the plant allows.

A request opens when there is a reason, and `ask_every_h` has passed since the last one was made or
answered. Any sample answers it, and it is withdrawn when its reason has gone. Routine samples put
off the next request too, unless the product is new: then they were of something else.
"""

from typing import NamedTuple

from nirstream.monitor.health import GOOD
from nirstream.monitor.moments import Now
from nirstream.monitor.product_watch import ProductWatch
from nirstream.monitor.status import RequestReason, SampleRequest
from nirstream.monitor.watched_line import WatchedLine

# The running share of strange spectra that makes the product new, and below which it is no longer.
_NEW, _FAMILIAR_AGAIN = 0.5, 0.1

# A value that has left the calibrated range must come back by this share of it.
_RANGE_MARGIN = 0.05

# A sample's time may be cut to the minute, or come from a clock that is a little off.
_SLACK_S = 60


class _Need(NamedTuple):
    reason: RequestReason
    message: str


class SampleRequests:
    """`shown` is the open request, while a sample of what is on the belt could pair."""

    def __init__(self, line: WatchedLine) -> None:
        self._state, self._samples = line.state.asking, line.history.samples
        self._every_h = line.settings.ask_every_h
        self._reason: RequestReason | None = None
        self.shown: SampleRequest | None = None

    def review(self, measured: ProductWatch | None, now: Now) -> None:
        """`measured` is the product whose sound spectra are arriving live, if any."""
        state, self.shown = self._state, None
        if self._every_h is None:
            state.since = None
            return
        if state.since is not None and self._is_answered(state.since, now):
            state.since, state.asked = None, now.wall
        if measured is None:
            return
        need = self._new_product(measured) or self._lack_of_evidence(measured, now)
        if need is None:
            state.since = None
        elif state.since is None and self._is_due(need, now.wall - self._every_h * 3600, now):
            state.since = state.asked = now.wall
        if need and state.since is not None:
            self.shown = SampleRequest(*need, state.since)
        self._reason = self.shown.reason if self.shown else None

    def _is_answered(self, since: float, now: Now) -> bool:
        before = self._state.sampled
        return self._note_samples(now) > max(before, since - _SLACK_S)

    def _is_due(self, need: _Need, latest: float, now: Now) -> bool:
        """Whether nothing that puts it off has happened since `latest`."""
        state, routine_counts = self._state, need.reason != "new_product"
        state.asked = min(state.asked, now.wall)  # the clock may have been set back
        if state.asked > latest:
            return False
        return self._note_samples(now) <= latest or not routine_counts

    def _note_samples(self, now: Now) -> float:
        self._state.sampled = self._samples.last_taken(now.wall + _SLACK_S)
        return self._state.sampled

    def _new_product(self, product: ProductWatch) -> _Need | None:
        """It takes less to stay new than to become so, or a request would come and go."""
        already = self._reason == "new_product"
        if product.trend.strange > (_FAMILIAR_AGAIN if already else _NEW):
            return _Need("new_product", "The spectra are unlike the calibration's.")
        for name, watch in product.analytes.items():
            low, high, value = watch.analyte.low, watch.analyte.high, watch.smoothed
            margin = _RANGE_MARGIN * (high - low) if already else 0
            if value is None or name in product.indicative:
                continue
            if not low + margin <= value <= high - margin:
                return _Need("new_product", f"The {name} has left the calibrated range.")
        return None

    def _lack_of_evidence(self, product: ProductWatch, now: Now) -> _Need | None:
        for name, watch in product.analytes.items():
            if name in product.indicative or not watch.limits.checked_by_lab:
                continue
            if (earned := product.earned(name, now)) != GOOD:
                return _Need("accuracy_unconfirmed", earned.reason)
            if watch.accuracy.drift or watch.accuracy.rmse_high:
                message = f"The predictions of {name} disagree with the lab."
                return _Need("accuracy_unconfirmed", message)
        if product.uncalibrated:
            message = f"A first calibration of {', '.join(product.uncalibrated)} needs samples."
            return _Need("collecting", message)
        return None
