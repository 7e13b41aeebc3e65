"""An analyte's past as the page draws it: its predictions, and what stood in their place."""

import math
import sqlite3
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from statistics import median
from typing import NamedTuple

from msgspec import Struct

from nirstream.model.blank import BLANK_ID
from nirstream.store import trends
from nirstream.store.migrations import FORMAT_VERSION, format_version
from nirstream.store.pauses import RENEWED_S, Stretch, pauses
from nirstream.store.results import results_reach
from nirstream.store.trends import ModelChange, Step, Subject

SLOTS = 600
LONGEST_S = 366 * 86400

# Up to these spans a trend shows single results, and is made from each minute's summaries.
_SINGLE_RESULTS_S = 3600
_MINUTES_S = 31 * 86400

# A wait this many times the usual one is a gap, which no line may bridge.
_GAP_STEPS = 3

# These are marked even where a step has predictions too, if they last this share of it. Other
# kinds come and go by the second, and one pause of theirs may be mostly predictions.
_LASTING = frozenset({"maintenance", "silent"})
_LEAST_SHARE = 0.1

# In these the instrument may send nothing. One that still lasts has an end that lags this much.
_IDLE = _LASTING | {"empty", "checking"}
_LAG_S = 2 * RENEWED_S

_MOST_LAB_VALUES = 10_000


class Point(NamedTuple):
    """One prediction, or the mean of many with their range. Without a value it marks a gap.

    `doubtful` is the share that were not usable, or None if that was not recorded.
    """

    time: float
    value: float | None = None
    doubtful: float | None = 0
    low: float | None = None
    high: float | None = None


class TrendView(Struct, frozen=True):
    """A stretch of the kind `product` is another product's. `lab` holds times and values.

    Of very many lab values it has each slot's lowest and highest, and so fewer than `lab_count`.
    """

    start: float
    end: float
    summarised: bool
    points: list[Point]
    stretches: list[Stretch]
    models: list[ModelChange]
    lab: list[tuple[float, float]]
    lab_count: int


def trend_view(
    db: sqlite3.Connection, subject: Subject, start: float, end: float, delay_s: float = 0.0
) -> TrendView:
    """Lab values stand where their samples passed the instrument, `delay_s` before sampling."""
    span_s = round(end - start)
    # A report may read a database that is not yet upgraded, where only the minutes will serve.
    outdated = format_version(db) < FORMAT_VERSION
    summarised = outdated or span_s > _SINGLE_RESULTS_S or start < (results_reach(db) or 0)
    if summarised:
        unit_s = 60 if outdated or span_s <= _MINUTES_S else 3600
        step_s = unit_s * math.ceil(span_s / SLOTS / unit_s)
        steps = trends.summarised_steps(db, subject, start, end, step_s, unit_s)
        gap_s, least_s = _gap_s(steps, unit_s), _LEAST_SHARE * (step_s - unit_s)
    else:
        steps = trends.single_results(db, subject, start, end, span_s / SLOTS)
        gap_s, least_s = _gap_s(steps, max(span_s / SLOTS, 2)), 0
    known = [
        pause._replace(end=end) if pause.kind in _IDLE and pause.end > end - _LAG_S else pause
        for pause in pauses(db, subject.line, start - _LAG_S, end, least_s)
        if summarised or pause.kind in _IDLE  # single results tell the rest themselves
    ]
    stretches = list(_without_predictions(steps, subject, gap_s))
    for gap in _gaps(steps, start, end, gap_s):
        stretches += _explained(gap, known, gap_s)
    if summarised:
        stretches += [pause for pause in known if pause.kind in _LASTING]
    taken = trends.lab_points(db, subject, start + delay_s, end + delay_s)
    changes = trends.model_changes(db, subject, start, end)
    return TrendView(
        start=start,
        end=end,
        summarised=summarised,
        points=list(_points(steps, subject, end, gap_s)),
        stretches=_joined(stretches),
        models=[change for change in changes if not change.model.startswith(BLANK_ID)],
        lab=[(time - delay_s, value) for time, value in _thinned(taken, span_s / SLOTS)],
        lab_count=len(taken),
    )


def _gap_s(steps: list[Step], resolution_s: float) -> float:
    waits = [max(after.start - before.end, 0) for before, after in pairwise(steps)]
    return _GAP_STEPS * median(waits or [0]) + 1.5 * resolution_s


def _is_own(step: Step, subject: Subject) -> bool:
    return step.product == subject.product and step.value is not None


def _points(steps: list[Step], subject: Subject, end: float, gap_s: float) -> Iterator[Point]:
    """The line breaks at a gap, and at a single result that has no value."""
    reached, broken = None, False
    for step in steps:
        if not _is_own(step, subject):
            broken |= step.start == step.end
            continue
        if reached is not None and (broken or step.start - reached > gap_s):
            yield Point((reached + step.start) / 2)
        middle = (step.start + min(step.end, end)) / 2
        yield Point(middle, step.value, step.doubtful, step.low, step.high)
        reached, broken = step.end, False


def _without_predictions(steps: list[Step], subject: Subject, gap_s: float) -> Iterator[Stretch]:
    """Each reaches to the next step, unless a gap comes first."""
    for step, following in zip(steps, [*steps[1:], *steps[-1:]], strict=True):
        if not _is_own(step, subject):
            end = following.start if 0 < following.start - step.end <= gap_s else step.end
            if step.kind not in ("ok", "outlier"):
                yield Stretch(step.start, end, step.kind)
            elif step.product != subject.product:
                yield Stretch(step.start, end, "product", step.product)


def _gaps(
    covered: Iterable[Step | Stretch], start: float, end: float, least_s: float
) -> Iterator[Stretch]:
    """What is left of a period. `covered` is in the order of its starts."""
    reached = start
    for each in covered:
        if each.start - reached > least_s:
            yield Stretch(reached, each.start, "silent")
        reached = max(reached, each.end)
    if end - reached > least_s:
        yield Stretch(reached, end, "silent")


def _explained(gap: Stretch, known: list[Stretch], least_s: float) -> list[Stretch]:
    inside = [
        pause._replace(start=max(pause.start, gap.start), end=min(pause.end, gap.end))
        for pause in known
        if pause.start < gap.end and pause.end > gap.start
    ]
    return [*inside, *_gaps(inside, gap.start, gap.end, least_s)]


def _joined(stretches: list[Stretch]) -> list[Stretch]:
    """Those of one kind that touch become one."""
    joined: list[Stretch] = []
    for each in sorted(stretches, key=lambda s: (s.kind, s.product, s.start)):
        last = joined[-1] if joined else None
        same = last and (last.kind, last.product) == (each.kind, each.product)
        if last and same and each.start <= last.end:
            joined[-1] = last._replace(end=max(last.end, each.end))
        else:
            joined.append(each)
    return sorted(joined)


def _thinned(values: list[tuple[float, float]], slot_s: float) -> list[tuple[float, float]]:
    if len(values) <= _MOST_LAB_VALUES:
        return values
    kept = set()
    for _, slot in groupby(values, key=lambda point: point[0] // slot_s):
        by_value = sorted(slot, key=lambda point: point[1])
        kept |= {by_value[0], by_value[-1]}
    return sorted(kept)
