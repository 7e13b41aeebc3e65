"""A chart's axis of time, in one zone and through a change of the clocks."""

from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo
from math import ceil

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes

from nirstream.model.arrays import Floats

# Longer spans have no tick within a day, and still longer ones name the year.
_HOURS_UP_TO_S, _DAYS_UP_TO_S = 4 * 86400, 100 * 86400
_STEPS_S = (1, 5, 15, 60, 120, 300, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400)
_MOST_TICKS = 9

# Every zone's offset is a multiple of this.
_QUARTER_S = 900


def days(seconds: Sequence[float] | Floats) -> Floats:
    """Matplotlib counts days since 1970."""
    return np.asarray(seconds, dtype=np.float64) / 86400


def lay_out_time(axes: Axes, start: float, end: float, zone: tzinfo) -> None:
    margin = max((end - start) / 100, 5)
    start, end = start - margin, end + margin
    if end - start <= _HOURS_UP_TO_S:
        ticks = hour_ticks(start, end, zone)
        axes.set_xticks(days(list(ticks)), ticks.values())
    else:
        locator = dates.AutoDateLocator(zone, minticks=3, maxticks=10)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(locator)
        form = "%d %b" if end - start <= _DAYS_UP_TO_S else "%d %b\n%Y"
        axes.xaxis.set_major_formatter(dates.DateFormatter(form, zone))  # type: ignore[no-untyped-call]
    axes.set(xlim=days([start, end]), xlabel=f"Time in {zone}")


def hour_ticks(start: float, end: float, zone: tzinfo) -> dict[int, str]:
    """Labels by their times. Matplotlib's own would leave out the hour that comes twice.

    The date and the zone's abbreviation stand under the first, and wherever either changes.
    """
    step_s = next(step for step in _STEPS_S if (end - start) / step <= _MOST_TICKS)
    grid_s, ticks, before = min(step_s, _QUARTER_S), {}, ""
    for time in range(ceil(start / grid_s) * grid_s, int(end) + 1, grid_s):
        local = datetime.fromtimestamp(time, zone)
        if (time + (local.utcoffset() or timedelta()).total_seconds()) % step_s == 0:
            clock = local.strftime("%H:%M" if step_s >= 60 else "%H:%M:%S")
            day = f"{local.day} {local:%b %Z}"
            ticks[time], before = clock if day == before else f"{clock}\n{day}", day
    return ticks
