"""An analyte's recent past, as the page draws it. No query's work grows with the stored results."""

import math
import sqlite3
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from nirstream.store.results import first_in_each_slot
from nirstream.store.summaries import in_steps

SLOTS = 600
LONGEST_S = 7 * 86400

# Longer spans come from the per-minute summaries.
_SINGLE_RESULTS_S = 3600

# A pause this many times the usual one is a gap, which no line may bridge.
_GAP_STEPS = 5


class Subject(NamedTuple):
    line: str
    product: str
    analyte: str


class Point(NamedTuple):
    """One prediction, or the mean of many with their range. Without a value it marks a gap."""

    time: float
    value: float | None = None
    doubtful: bool = False
    low: float | None = None
    high: float | None = None


def predictions(
    db: sqlite3.Connection, subject: Subject, start: float, end: float, behind_s: float = 0.0
) -> list[Point]:
    """About one point a slot. `behind_s` is the error of an instrument's clock that is wrong."""
    if is_summarised(end - start):
        points = _summaries(db, subject, start, end)
    else:
        points = _samples(db, subject, start, end, behind_s)
    pauses = [after.time - before.time for before, after in pairwise(points)]
    gap_s = _GAP_STEPS * median(pauses or [0])
    gaps = [Point(p.time + gap_s) for p, s in zip(points, pauses, strict=False) if s > gap_s]
    return sorted(points + gaps, key=lambda point: point.time)


def is_summarised(span_s: float) -> bool:
    return round(span_s) > _SINGLE_RESULTS_S


def _samples(
    db: sqlite3.Connection, subject: Subject, start: float, end: float, behind_s: float
) -> list[Point]:
    step_s = round(end - start) / SLOTS
    first = (start - behind_s) // step_s  # on a fixed grid, so that a moving chart does not shimmer
    points = []
    for result in first_in_each_slot(db, subject.line, first, SLOTS, step_s):
        if start <= result.moment <= end:
            value = (
                result.values.get(subject.analyte) if result.product == subject.product else None
            )
            points.append(Point(result.moment, value, subject.analyte in result.unusable))
    return points


def _summaries(db: sqlite3.Connection, subject: Subject, start: float, end: float) -> list[Point]:
    """A mean is doubtful if any of its predictions was."""
    step_s = 60 * math.ceil(round(end - start) / SLOTS / 60)
    return [
        Point(min(s.time, end), s.total / s.spectra, s.usable != s.spectra, s.low, s.high)
        for s in in_steps(db, subject, start, end, step_s)
    ]
