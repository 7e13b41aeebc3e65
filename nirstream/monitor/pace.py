"""How often results usually arrive, and so when the latest one has become old."""

from collections import deque
from math import inf

# Arrivals closer than this are one burst, whose own steps say nothing about the wait for the next.
_BURST_S = 0.5
_REMEMBERED = 20

_OLD_STEPS = 2.5
_NEVER_OLD_S = 3.0


class Pace:
    def __init__(self) -> None:
        self._last = -inf
        self._steps_s: deque[float] = deque(maxlen=_REMEMBERED)

    def note(self, arrival: float) -> None:
        if arrival - self._last >= _BURST_S:
            self._steps_s.append(arrival - self._last)
            self._last = arrival

    def is_old(self, age_s: float) -> bool:
        """The longest step is left out: it may be an outage, or the wait for the first result."""
        usual_s = max(sorted(self._steps_s)[:-1], default=inf)
        return age_s > max(_OLD_STEPS * usual_s, _NEVER_OLD_S)
