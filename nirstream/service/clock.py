"""The daemon's time."""

import time

from nirstream.monitor.records import Now

_STEADY_OFFSET = time.time() - time.monotonic()


def steady() -> float:
    return time.monotonic() + _STEADY_OFFSET


def now() -> Now:
    return Now(time.time(), steady())
