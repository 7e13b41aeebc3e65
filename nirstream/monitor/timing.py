"""Whether an instrument's times can be believed, and whether its spectra are live.

An old time alone proves nothing: the spectrum may have waited at the broker, or in the
instrument's own buffer. But a backlog catches up, and a slow clock does not.
"""

from typing import NamedTuple

from nirstream.monitor.moments import Now
from nirstream.monitor.saved import Saved
from nirstream.monitor.spectrum import Spectrum

# A spectrum that may have waited longer than this at the broker is part of a backlog.
BACKLOG_S = 6.0

# A clock is slow once this many spectra over this long were late, and gained no more than this.
_SLOW_SPECTRA = 8
_SLOW_S = 10.0
_CATCHING_UP_S = 3.0

# One that was ahead is right again after this many spectra, over as long.
_RIGHT_SPECTRA = 2


class Timing(NamedTuple):
    """`distrust_from` is the serial of the first earlier result whose time has proved wrong."""

    timed: bool
    live: bool
    distrust_from: int | None = None


_LIVE, _LATE, _UNTIMED = Timing(True, True), Timing(True, False), Timing(False, False)


class _Lateness(Saved):
    first_serial: int
    since: float
    worst_s: float
    spectra: int = 0


class InstrumentClock(Saved):
    """`behind_s` is by how much it differs from this computer's, while it does.

    `ahead_s` is the lead of a clock that is ahead. Its spectra are aged by that clock.
    """

    behind_s: float | None = None
    ahead_s: float = 0.0
    wrong: bool = False
    lateness: _Lateness | None = None

    def judge(self, spectrum: Spectrum, serial: int, now: Now, max_age_s: float) -> Timing:
        time, waited_s = spectrum.time, spectrum.waited_s
        fresh = waited_s <= BACKLOG_S
        if time is None:
            self.behind_s = None
            return _LIVE if fresh else _UNTIMED
        age_s = now.wall - time
        if self.ahead_s and age_s + self.ahead_s > max_age_s:
            # Old by its own clock, unless that has been put right: then its times stay right.
            if abs(age_s) > max_age_s:
                self.lateness = None
                return _UNTIMED
            self.behind_s = None
            if not (fresh and self._lasting(age_s, serial, now, _RIGHT_SPECTRA)):
                return _UNTIMED
            self.ahead_s = 0.0
        if -max_age_s <= age_s <= max_age_s + waited_s:
            if not fresh:
                return Timing(not self.wrong, False)
            self.behind_s, self.wrong, self.lateness = None, False, None
            return _LIVE if age_s <= max_age_s else _LATE
        if not self.wrong and -max_age_s <= now.steady - time <= max_age_s + waited_s:
            self.behind_s = age_s  # it was this computer's clock that stepped
            return Timing(True, fresh)
        distrust_from = None
        if age_s > 0 and not self.wrong:
            if not (lateness := self._lasting(age_s, serial, now, _SLOW_SPECTRA)):
                return _LATE
            distrust_from = lateness.first_serial
        self.behind_s, self.wrong, self.lateness = age_s, True, None
        self.ahead_s = max(self.ahead_s, -age_s)
        # A buffer that is played at the scan rate looks just the same, so old is never live.
        return Timing(False, fresh and age_s < 0, distrust_from)

    def _lasting(self, age_s: float, serial: int, now: Now, spectra: int) -> _Lateness | None:
        """The run of spectra of this age, once it has that many and is not catching up."""
        late = self.lateness
        if late is None or age_s < late.worst_s - _CATCHING_UP_S:
            late = self.lateness = _Lateness(serial, now.steady, age_s)
        late.worst_s = max(late.worst_s, age_s)
        late.spectra += 1
        proved = late.spectra >= spectra and now.steady - late.since >= _SLOW_S
        return late if proved else None
