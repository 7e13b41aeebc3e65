"""Which sample a message or a row of a file describes.

In this order, it is the sample:

1. that has its id and its time, or was once given them;
2. that has no time of day, and was waiting for this one;
3. whose time it corrects: it has the same id and values, or a higher revision;
4. of the same time, if one of the two has no id.

An id alone means the mark or run of spectra that still awaits a value, or else the id's recent
sample. What could mean two samples becomes one of its own with a question, and counts for nothing.
"""

from collections.abc import Mapping
from itertools import pairwise
from math import inf
from typing import NamedTuple

from msgspec.structs import replace

from nirstream.monitor.lab.history import History
from nirstream.monitor.lab.occasions import RECENT_S, TOGETHER_S, Occasions
from nirstream.monitor.lab.records import Sample
from nirstream.monitor.lab.sample_ids import ID_REACH_S
from nirstream.monitor.lab.sampling_times import same_time
from nirstream.monitor.moments import clock_text

# The lab's clock and this computer's may differ by this much.
_CLOCKS_S = 300


class Report(NamedTuple):
    """A sample as one message describes it. It is a `repeat` if that may have come before, and
    `apart` if its file has the same id again within hours."""

    sample: Sample
    values: Mapping[str, float | None]
    repeat: bool = False
    apart: bool = False


class Match(NamedTuple):
    """Without a `sample` it is a new one, which is in doubt if there is a `question`."""

    sample: Sample | None = None
    question: str = ""


class Identifier:
    def __init__(self, history: History, occasions: Occasions) -> None:
        self._history, self._occasions = history, occasions

    def match(self, report: Report) -> Match:
        new = report.sample
        if new.time is None:
            return self._by_id(report)
        if new.stated_at is None:
            return self._by_date(report, new.time)
        if known := self.namesake(new) or self._once_named(new):
            return Match(known)
        if new.key and not report.apart and (match := self._corrected(report, new.time)):
            return match
        return self._by_time_alone(report, new.time)

    def namesake(self, new: Sample) -> Sample | None:
        """Another sample with this id and time of day, or that was waiting to be given it."""
        if (time := new.stated_at) is None:
            return None
        others = [s for s in self._history.samples.around(new.key, time) if s.number != new.number]
        for other in sorted(others, key=lambda other: abs(other.near - time)):
            if other.stated_at is None:
                if not other.question and self._awaits(other, new, time):
                    return other
            elif other.stated_at == time or (
                self._at_same_time(other, new) and self._together(other, new)
            ):
                return other
        return None

    def lookalike(self, report: Report) -> Sample | None:
        """For a new sample: the only one with its id, if that has its values on another day."""
        new = report.sample
        others = (
            self._history.samples.around(new.key, new.near) if new.key and not report.repeat else []
        )
        if len(others) == 1 and new.near <= others[0].received and self._agrees(others[0], report):
            return others[0]
        return None

    def _once_named(self, new: Sample) -> Sample | None:
        """The sample that was once given this id with this time or date, and has moved since."""
        for said in self._history.log.said_under(new.key, new.time):
            then = replace(new, time=said.time, precision_s=said.precision_s)
            if (then.time, then.stated_at) == (new.time, new.stated_at):
                return self._history.samples.get(said.sample)
            if self._at_same_time(then, new):
                known = self._history.samples.get(said.sample)
                if self._together(known, new):
                    return known
        return None

    def _awaits(self, other: Sample, new: Sample, time: float) -> bool:
        if other.time is not None and not other.time <= time < other.time + other.precision_s:
            return False
        if other.sampled_at is None:
            return other.time is not None or -RECENT_S <= time - other.received <= ID_REACH_S
        own, its = self._occasions.of(other), self._occasions.of(new)
        return own.is_same(its) if own and its else abs(other.sampled_at - time) <= TOGETHER_S

    def _corrected(self, report: Report, time: float) -> Match | None:
        others = self._history.samples.around(report.sample.key, time)
        times = [other.sampled_at for other in others if other.sampled_at]
        often_reused = any(later - earlier <= ID_REACH_S for earlier, later in pairwise(times))
        for other in sorted(others, key=lambda other: abs(other.near - time)):
            could_be = time <= other.received + _CLOCKS_S  # none is reported before it is taken
            if could_be and (match := self._as_correction(other, report, often_reused)):
                return match
        return None

    def _as_correction(self, known: Sample, report: Report, often_reused: bool) -> Match | None:
        """None if a report with the same id and another time is surely of another sample."""
        new, agrees = report.sample, self._agrees(known, report)
        if known.stated_at is None:  # the time may be the answer to its question
            return Match(known) if known.question and agrees else None
        if not self._together(known, new):
            return None
        revised = 0 if new.revision is None else new.revision - (known.revision or 0)
        if agrees and revised:
            return Match(known)
        if abs(known.near - new.near) > ID_REACH_S:
            return None
        if revised > 0 or (agrees and not often_reused):
            return Match(known)
        if agrees or revised or self._share_an_occasion(known, new):
            return Match(question=f"it may correct the time of {known}, or be another sample")
        return None

    def _by_time_alone(self, report: Report, time: float) -> Match:
        new = report.sample
        others = [
            other
            for other in self._history.samples.at(time)
            if not (other.key and new.key) and not other.question and self._at_same_time(other, new)
        ]
        fitting = [
            other
            for other in others
            if (other.end is None) == (new.end is None) and not self._conflicts(other, report)
        ]
        if len(fitting) == 1:
            return Match(fitting[0])
        return (
            Match(question=f"it has the time of {others[0]}, and may be the same")
            if others
            else Match()
        )

    def _by_date(self, report: Report, midnight: float) -> Match:
        new = report.sample
        if known := self._once_named(new):
            return Match(known)
        end = midnight + new.precision_s

        def of_that_day(other: Sample) -> bool:
            if other.time or other.sampled_at:
                return midnight <= other.near < end
            return 0 <= other.received - midnight <= RECENT_S

        near = self._history.samples.around(new.key, end)
        others = [other for other in near if of_that_day(other) and not other.question]
        if len(others) > 1:
            others = [other for other in others if self._agrees(other, report)] or others
        if len(others) > 1:
            return Match(question=f"{len(others)} samples of that day have this id")
        return Match(others[0]) if others else Match()

    def _by_id(self, report: Report) -> Match:
        new = report.sample
        others = self._history.samples.around(new.key, inf)
        recent = [other for other in others if new.received - other.near <= RECENT_S]
        open_ones = self._occasions.open_to(new)
        earlier = self._said_before(report)
        if earlier and (report.repeat or earlier.question or earlier.key != new.key):
            return Match(earlier)
        if len(open_ones) > 1:
            return Match(question=ambiguity([occasion.start for occasion in open_ones]))
        if open_ones:
            if earlier:
                return Match(
                    question=f"it may repeat the values of {earlier}, or be the next sample"
                )
            return Match()
        sure = [other for other in recent if not other.question]
        return Match(sure[-1]) if sure else Match()

    def _said_before(self, report: Report) -> Sample | None:
        """The sample of which these very values were said under this id alone."""
        said = self._history.log.said_under(report.sample.key, None)
        for number in dict.fromkeys(statement.sample for statement in said):
            values = {(s.analyte, s.value) for s in said if s.sample == number}
            if values >= report.values.items():
                known = self._history.samples.get(number)
                if report.repeat or report.sample.received - known.received <= RECENT_S:
                    return known
        return None

    def _at_same_time(self, one: Sample, other: Sample) -> bool:
        if one.stated_at is None or other.stated_at is None:
            return False
        times = (one.stated_at, one.precision_s), (other.stated_at, other.precision_s)
        return same_time(*times, same_id=bool(one.key) and one.key == other.key)

    def _together(self, one: Sample, other: Sample) -> bool:
        """False if each has a mark or a run of its own."""
        own, its = self._occasions.of(one), self._occasions.of(other)
        return not (own and its) or own.is_same(its)

    def _share_an_occasion(self, one: Sample, other: Sample) -> bool:
        """For two that are together: whether one mark or run could be of either, but not both."""
        own = self._occasions.of(one)
        near = own and max(own.distance_s(sample.near) for sample in (one, other)) <= TOGETHER_S
        return bool(near) and other.near <= one.received

    def _agrees(self, known: Sample, report: Report) -> bool:
        """Whether they have an analyte in common, and each such value was said of it before."""
        said = {(s.analyte, s.value) for s in self._history.log.said_of(known)}
        analytes = {analyte for analyte, _ in said}
        shared = {
            item for item in report.values.items() if item[0] in analytes and item[1] is not None
        }
        return bool(shared) and shared <= said

    def _conflicts(self, known: Sample, report: Report) -> bool:
        shared = self._history.values.of(known).keys() & report.values.keys()
        return bool(shared) and not self._agrees(known, report)


def ambiguity(times: list[float]) -> str:
    used = " and ".join(map(clock_text, times))
    return f"its id was used at {used}, and neither has a value yet. Give its time"
