"""Whether a known id with another time corrects that sample's time, or has been used again."""

from itertools import pairwise
from typing import NamedTuple

from nirstream.monitor.lab.history import History
from nirstream.monitor.lab.occasions import RECENT_S, TOGETHER_S, Occasions
from nirstream.monitor.lab.records import Sample
from nirstream.monitor.lab.report import Report
from nirstream.monitor.lab.sample_ids import ID_REACH_S

# The lab's clock and this computer's may differ by this much.
_CLOCKS_S = 300

# No sample is revised more often. A higher number is a clock, or counts all of a lab's messages.
_MOST_REVISIONS = 20


class Match(NamedTuple):
    """Without a `sample` it is a new one: in doubt if there is a `question`, and else perhaps
    worth a `note`."""

    sample: Sample | None = None
    question: str = ""
    note: str = ""


class Corrections:
    def __init__(self, history: History, occasions: Occasions) -> None:
        self._history, self._occasions = history, occasions

    def match(self, report: Report) -> Match:
        """The surest that can be said of the id's other samples, and of the nearest of those."""
        new = report.sample
        others = self._history.samples.around(new.key, new.near)
        times = [other.sampled_at for other in others if other.sampled_at]
        often_reused = any(later - earlier <= ID_REACH_S for earlier, later in pairwise(times))
        matches = [Match()]
        for other in sorted(others, key=lambda other: abs(other.near - new.near)):
            if not self._could_be(other, report):
                continue
            if other.sampled_at is None:  # the time may be the answer to its question
                matches.append(
                    Match(other if other.question and self._agrees(other, report) else None)
                )
            elif abs(other.near - new.near) <= ID_REACH_S:
                matches.append(self._near(other, report, often_reused))
            else:
                matches.append(self._far(other, report, reused=len(others) > 1))
        return max(matches, key=lambda match: [bool(part) for part in match])

    def revised(self, known: Sample, new: Sample) -> int:
        """By how much its revision lies above the sample's, or 0 if that tells nothing."""
        if new.revision is None:
            return 0
        values = self._history.values.of(known).values()
        latest = max([known.revision or 0, *(value.revision or 0 for value in values)])
        return new.revision - latest if max(new.revision, latest) <= _MOST_REVISIONS else 0

    def _could_be(self, known: Sample, report: Report) -> bool:
        """No sample is reported before it is taken, and two rows of a file are two samples."""
        new = report.sample
        return (
            new.near <= known.received + _CLOCKS_S
            and abs(known.near - new.near) < report.apart_s / 2
            and self._occasions.may_be_one(known, new)
        )

    def _near(self, known: Sample, report: Report, often_reused: bool) -> Match:
        agrees, revised = self._agrees(known, report), self.revised(known, report.sample)
        if (agrees and revised) or ((agrees or revised > 0) and not often_reused):
            return Match(known)
        if agrees or revised or self._share_an_occasion(known, report.sample):
            return _doubt(known)
        # Its time and one of its values may both have been corrected.
        earlier = report.sample.near <= known.received and not often_reused
        if earlier and report.agrees_in_part(self._history.log.said_of(known)):
            return _doubt(known)
        return Match()

    def _far(self, known: Sample, report: Report, reused: bool) -> Match:
        agrees, revised = self._agrees(known, report), self.revised(known, report.sample)
        if agrees and revised:
            return _doubt(known) if reused else Match(known)
        if reused or not (agrees or revised > 0):
            return Match()
        paired = any(value.spectra for value in self._history.values.of(known).values())
        if agrees and paired and abs(known.near - report.sample.near) <= RECENT_S:
            return _doubt(known)
        return Match(note=f"{known} stays as well: withdraw it if its date was wrong")

    def _share_an_occasion(self, known: Sample, new: Sample) -> bool:
        """Whether one mark or run could be of either, but not both."""
        own = self._occasions.of(known)
        near = own and max(own.distance_s(sample.near) for sample in (known, new)) <= TOGETHER_S
        return bool(near) and new.near <= known.received

    def _agrees(self, known: Sample, report: Report) -> bool:
        return report.agrees(self._history.log.said_of(known))


def _doubt(known: Sample) -> Match:
    return Match(question=f"it may correct the time of {known}, or be another sample")
