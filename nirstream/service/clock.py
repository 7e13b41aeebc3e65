"""The daemon's time."""

import time

from nirstream.monitor.moments import Now

# Linux's monotonic clock stands still while the computer sleeps, and old spectra would look new.
_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)
_STEADY_OFFSET = time.time() - time.clock_gettime(_CLOCK)


def steady() -> float:
    return time.clock_gettime(_CLOCK) + _STEADY_OFFSET


def now() -> Now:
    return Now(time.time(), steady())
