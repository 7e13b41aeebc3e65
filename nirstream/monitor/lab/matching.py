"""Which sample a message or a row of a file describes.

In this order, it is the sample:

1. that has its id and its time, or was once given them;
2. that has no time of day, and was waiting for this one;
3. whose time it corrects, as `corrections` decides;
4. of the same time, if one of the two has no id.

An id alone means the mark or run of spectra that still awaits a value, or else the id's recent
sample. What could mean two samples becomes one of its own with a question, and counts for nothing.
"""

from math import inf

from msgspec.structs import replace

from nirstream.monitor.lab.corrections import Corrections, Match
from nirstream.monitor.lab.history import History
from nirstream.monitor.lab.occasions import RECENT_S, TOGETHER_S, Occasions
from nirstream.monitor.lab.records import Sample
from nirstream.monitor.lab.report import Report
from nirstream.monitor.lab.sample_ids import ID_REACH_S
from nirstream.monitor.lab.sampling_times import same_time
from nirstream.monitor.moments import clock_text


class Identifier:
    def __init__(self, history: History, occasions: Occasions) -> None:
        self._history, self._occasions = history, occasions
        self._corrections = Corrections(history, occasions)

    def match(self, report: Report) -> Match:
        new = report.sample
        if new.time is None:
            return self._by_id(report)
        if known := self.namesake(report) or self._once_named(report):
            return Match(known)
        if new.stated_at is None:
            return self._by_date(report, new.time)
        match = self._corrections.match(report) if new.key else Match()
        if match.sample or match.question:
            return match
        return self._by_time_alone(report, new.time)._replace(note=match.note)

    def namesake(self, report: Report) -> Sample | None:
        """Another sample with this id and time of day, or that was waiting to be given it."""
        new = report.sample
        if (time := new.stated_at) is None:
            return None
        others = [s for s in self._history.samples.around(new.key, time) if s.number != new.number]
        for other in sorted(others, key=lambda other: abs(other.near - time)):
            if other.stated_at is None:
                if not other.question and self._awaits(other, report, time):
                    return other
            elif self._is_described_alike(other, new):
                return other
        return None

    def _once_named(self, report: Report) -> Sample | None:
        """The sample that was once given this id with this time or date, and has moved since.
        One that has lost the id is known only by its values: the id's true owner may follow."""
        new, log = report.sample, self._history.log
        numbers = dict.fromkeys(
            said.sample
            for said in log.said_under(new.key, new.time)
            if self._is_described_alike(
                replace(new, time=said.time, precision_s=said.precision_s, end=said.end), new
            )
        )
        found = [self._history.samples.get(number) for number in numbers]
        agreeing = (known for known in found if self._agrees(known, report))
        still_named = (known for known in found if new.key in ("", known.key))
        return next(agreeing, None) or next(still_named, None)

    def _is_described_alike(self, one: Sample, other: Sample) -> bool:
        """Of two with the same id. Without any, a composite and a grab sample differ."""
        if not one.key and (one.end is None) != (other.end is None):
            return False
        return (one.time, one.stated_at) == (other.time, other.stated_at) or (
            _at_same_time(one, other) and self._occasions.may_be_one(one, other)
        )

    def _awaits(self, other: Sample, report: Report, time: float) -> bool:
        if other.time is not None and not other.time <= time < other.time + other.precision_s:
            return False
        if other.sampled_at is None:
            return other.time is not None or self._was_waiting(
                other, report, time - ID_REACH_S, time + ID_REACH_S
            )
        own, its = self._occasions.of(other), self._occasions.of(report.sample)
        return own.is_same(its) if own and its else abs(other.sampled_at - time) <= TOGETHER_S

    def _was_waiting(self, other: Sample, report: Report, since: float, until: float) -> bool:
        """For one that has only an id: whether it came in this span, or in the days after it and
        with nothing to say that the id has been used again."""
        if not since <= other.received <= until + RECENT_S:
            return False
        return (
            other.received < until
            or not self._conflicts(other, report)
            or bool(self._corrections.revised(other, report.sample))
        )

    def _by_time_alone(self, report: Report, time: float) -> Match:
        new = report.sample
        others = [
            other
            for other in self._history.samples.at(time)
            if not (other.key and new.key) and not other.question and _at_same_time(other, new)
        ]
        fitting = [
            other
            for other in others
            if (other.end is None) == (new.end is None) and not self._conflicts(other, report)
        ]
        if len(fitting) == 1:
            return Match(fitting[0])
        if others:
            return Match(question=f"it has the time of {others[0]}, and may be the same")
        return Match()

    def _by_date(self, report: Report, midnight: float) -> Match:
        end = midnight + report.sample.precision_s

        def of_that_day(other: Sample) -> bool:
            if other.time or other.sampled_at:
                return midnight <= other.near < end
            return self._was_waiting(other, report, midnight, end)

        near = self._history.samples.around(report.sample.key, end)
        others = [other for other in near if not other.question and of_that_day(other)]
        if len(others) > 1:
            others = [other for other in others if self._agrees(other, report)] or others
        if len(others) > 1:
            return Match(question=f"{len(others)} samples of that day have this id")
        return Match(others[0]) if others else Match()

    def _by_id(self, report: Report) -> Match:
        new, earlier = report.sample, self._said_before(report)
        if earlier and (report.may_repeat or earlier.question or earlier.key != new.key):
            return Match(earlier)
        open_ones = self._occasions.open_to(new)
        if len(open_ones) > 1:
            return Match(question=ambiguity([occasion.start for occasion in open_ones]))
        if open_ones:
            return self._of_occasion(report, open_ones[0].start, earlier)
        others = self._history.samples.around(new.key, inf)
        recent = [s for s in others if new.received - s.near <= RECENT_S and not s.question]
        return Match(recent[-1] if recent else earlier)

    def _of_occasion(self, report: Report, start: float, earlier: Sample | None) -> Match:
        """A new sample, unless its values have come before, perhaps with another time."""
        placed = report._replace(sample=replace(report.sample, sampled_at=start))
        known = self._corrections.match(placed).sample
        if known and self._agrees(known, report):
            return Match(known)
        if earlier:
            return Match(question=f"it may repeat the values of {earlier}, or be the next sample")
        return Match()

    def _said_before(self, report: Report) -> Sample | None:
        """The sample of which these very values were said under this id alone."""
        said = self._history.log.said_under(report.sample.key, None)
        for number in dict.fromkeys(statement.sample for statement in said):
            own = [statement for statement in said if statement.sample == number]
            if all(report.restates(analyte, own) for analyte in report.values):
                known = self._history.samples.get(number)
                if report.may_repeat or report.sample.received - known.received <= RECENT_S:
                    return known
        return None

    def _agrees(self, known: Sample, report: Report) -> bool:
        return report.agrees(self._history.log.said_of(known))

    def _conflicts(self, known: Sample, report: Report) -> bool:
        return report.conflicts(self._history.log.said_of(known))


def _at_same_time(one: Sample, other: Sample) -> bool:
    if one.stated_at is None or other.stated_at is None:
        return False
    times = (one.stated_at, one.precision_s), (other.stated_at, other.precision_s)
    return same_time(*times, same_id=bool(one.key) and one.key == other.key)


def ambiguity(times: list[float]) -> str:
    used = " and ".join(map(clock_text, times))
    return f"its id was used at {used}, and neither has a value yet. Give its time"
