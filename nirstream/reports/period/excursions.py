"""Where a CUSUM is past its limit, and the period has no alarm to show for it.

A report works the sum out from the pairs and the sigma as they now stand. The line knew only what
had arrived, and watched only its active model.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from math import inf
from typing import Literal, NamedTuple

from nirstream.monitor.lab.accuracy import CUSUM_LIMIT, CusumPoint
from nirstream.monitor.lab.records import LabValue
from nirstream.reports.period.log import Episode

# A value pairs once its spectra are in, and the alarm may have a delay.
_SLACK_S = 3600


class Excursion(NamedTuple):
    """From the first to the last sample beyond the limit. An alarm came `later`, at `raised`."""

    start: float
    end: float
    cause: Literal["later", "replaced", "hindsight"]
    raised: float = inf


def unannounced(
    values: Sequence[LabValue],
    cusum: Sequence[CusumPoint],
    alarms: Sequence[Episode],
    was_active: Callable[[float], bool],
    until: float,
) -> Iterator[Excursion]:
    """`values` have one point of `cusum` each. `alarms` are the drifts, also after `until`."""
    points = zip(values, cusum, strict=True)
    for beyond, group in groupby(points, lambda point: max(point[1]) > CUSUM_LIMIT):
        if not beyond:
            continue
        run = [value for value, _ in group]
        start, end = run[0].sampled_at or 0, run[-1].sampled_at or 0
        known = max(end, *(value.received for value in run)) + _SLACK_S
        standing = (alarm.raised.time for alarm in alarms if (alarm.cleared or inf) >= start)
        raised = min(standing, default=inf)
        if not any(was_active(value.received) for value in run) and raised > start:
            yield Excursion(start, end, "replaced")
        elif raised > known:
            yield Excursion(start, end, "hindsight")
        elif raised >= until:
            yield Excursion(start, end, "later", raised)
