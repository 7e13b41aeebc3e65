"""One sampling time in several forms: messages give seconds, and exports often only minutes."""

from nirstream.monitor.lab.records import MINUTE_S


def same_time(one: tuple[float, float], other: tuple[float, float], *, same_id: bool) -> bool:
    """Of two times with their precisions. One may be the other, cut or rounded: to the minute where
    its file has no seconds, and under the same id wherever it is a whole minute or second."""
    for (coarse, precision_s), (fine, _) in (one, other), (other, one):
        for step_s in MINUTE_S, 1:
            may_be_cut = coarse % step_s == 0 and (same_id or precision_s >= step_s)
            if may_be_cut and -step_s / 2 <= fine - coarse < step_s:
                return True
    return one[0] == other[0]


def is_finer(time: float, other: float) -> bool:
    """Of two forms of one time."""
    return any(time % step_s and not other % step_s for step_s in (MINUTE_S, 1))
