"""When an id was used: by a "sample taken" mark, by a run of spectra that carry it, or by both."""

from functools import lru_cache
from math import inf
from typing import NamedTuple

from nirstream.monitor.lab.history import History
from nirstream.monitor.lab.records import Mark, Run, Sample
from nirstream.monitor.lab.sample_ids import ID_REACH_S

# A mark this near to a run, or to a sample's time, is of the same sample.
TOGETHER_S = 3600

# An id alone reaches this far back or ahead. Beyond that, it has been used again.
RECENT_S = 10 * 86400

# Marks this near to each other may be one, by a button that was pressed twice.
DOUBLED_S = 10


class Occasion(NamedTuple):
    run: Run | None
    mark: Mark | None

    @property
    def start(self) -> float:
        return self.run.first[0] if self.run else self.mark.time if self.mark else inf

    def distance_s(self, time: float) -> float:
        end = self.run.last[0] if self.run else self.start
        return max(self.start - time, time - end, 0.0)

    def is_same(self, other: "Occasion") -> bool:
        if self.run and other.run:
            return self.run.first <= other.run.last and other.run.first <= self.run.last
        return self.mark is not None and self.mark == other.mark


class Occasions:
    """For one turn of work, in which no spectra arrive."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._run_near = lru_cache(8)(history.results.run_near)

    def at(self, key: str, time: float, reach_s: float = ID_REACH_S) -> Occasion | None:
        """The one that a sample of this time belongs to. A run may lie as far as `reach_s`."""
        if not key:
            return None
        run, mark = self._run_near(key, time), self._history.samples.mark_near(key, time)
        by_run, by_mark = Occasion(run, None), Occasion(None, mark)
        if run and mark and by_run.distance_s(mark.time) <= TOGETHER_S:
            by_run = Occasion(run, mark)
            if by_mark.distance_s(time) <= TOGETHER_S:
                return by_run
        found = [by_run] if run and by_run.distance_s(time) <= reach_s else []
        if mark and by_mark.distance_s(time) <= TOGETHER_S:
            found.append(by_mark)
        return min(found, key=lambda occasion: occasion.distance_s(time), default=None)

    def of(self, sample: Sample) -> Occasion | None:
        if sample.stated_at is not None:
            return self.at(sample.key, sample.stated_at)
        if sample.sampled_at is not None:
            return self.at(sample.key, sample.sampled_at, TOGETHER_S)
        return None

    def may_be_one(self, one: Sample, other: Sample) -> bool:
        """False if each has a mark or a run of its own."""
        own, its = self.of(one), self.of(other)
        return not (own and its) or own.is_same(its)

    def open_to(self, sample: Sample) -> list[Occasion]:
        """For a sample without a time of day: the latest two that no other sample has, or has
        passed over. They lie on its date if it has one, and else near its arrival. An id that has
        no other sample reaches back without limit."""
        since, until = sample.received - RECENT_S, sample.received + RECENT_S
        if sample.time is not None:
            since, until = sample.time, sample.time + sample.precision_s
        around = self._history.samples.around(sample.key, until)
        others = [other for other in around if other.number != sample.number]
        found = self._latest(sample.key, since, until)
        if not found and not others and sample.time is None:
            found = self._latest(sample.key, 0, until)
        for other in others:
            if other.sampled_at and other.sampled_at < until:
                found = self._left_by(other, found)
        return found[-2:]

    def _left_by(self, sample: Sample, occasions: list[Occasion]) -> list[Occasion]:
        """Those after it, but for its own. One that is moved from its mark takes that along."""
        later = [occasion for occasion in occasions if occasion.start > sample.near]
        own = self.of(sample) if later else None
        if later and not own and sample.left_at:
            own = self.at(sample.key, sample.left_at, TOGETHER_S)
        if not own:
            return later
        doubled_until = min(own.mark.time + DOUBLED_S, sample.received) if own.mark else 0
        return [o for o in later if not o.is_same(own) and (o.run or o.start > doubled_until)]

    def _latest(self, key: str, since: float, until: float) -> list[Occasion]:
        marks, found = self._history.samples.marks(key, since, until), list[Occasion]()
        run = self._history.results.run_before(key, (until, 0))
        while run and run.last[0] >= since and len(found) < 2:
            distance_s = Occasion(run, None).distance_s
            mark = min(marks, key=lambda mark: distance_s(mark.time), default=None)
            if mark and distance_s(mark.time) <= TOGETHER_S:
                marks.remove(mark)
            else:
                mark = None
            found.append(Occasion(run, mark))
            run = None if run.cut else self._history.results.run_before(key, run.first)
        return sorted([*found, *(Occasion(None, mark) for mark in marks)], key=lambda o: o.start)
