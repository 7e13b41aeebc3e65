"""Which of two things that were said of one sample counts.

The later does, unless it has a lower revision or only repeats what has since been corrected.
A person's word always counts. A route may change its own value back, unless a person has corrected
it, and a file may change back a time that a file gave, as after an import in the wrong zone. Of two
forms of one time or value, the finer counts.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from nirstream.monitor.lab.records import MINUTE_S, LabValue, Sample, Statement, amount
from nirstream.monitor.lab.report import Report
from nirstream.monitor.lab.sampling_times import is_finer, same_time


def time_revision(given: Sample) -> int | None:
    """A report without a time of day outranks no other's."""
    return None if given.stated_at is None else given.revision


def redescribed(known: Sample, given: Sample, said: Sequence[Statement], route: str) -> Sample:
    """With the id and time of a report, where those are better than what is known."""
    revision = time_revision(given)
    if given.time is None or (revision is not None and revision < (known.revision or 0)):
        return known
    sample = replace(
        known,
        sample_id=known.sample_id or given.sample_id,
        revision=higher(known.revision, revision),
    )
    if given.stated_at is None:
        better = known.time is None
    elif given.end is None and _lies_within(given.time, known):
        better = False
    elif known.stated_at is None:
        better, sample = True, replace(sample, question="")
    elif _has_times_of(known, given):
        better = is_finer(given.time, known.stated_at) and all(s.time != given.time for s in said)
    else:
        repeat = any(_has_times_of(statement, given) for statement in said)
        revised = known.revision is not None and sample.revision != known.revision
        better = route == "person" or revised or not repeat or route == known.timed_by == "file"
    if better:
        return replace(
            sample, time=given.time, precision_s=given.precision_s, end=given.end, timed_by=route
        )
    return sample


def is_time_ignored(sample: Sample, given: Sample) -> bool:
    """Whether the sample has kept another time of day than a report gave."""
    return (
        given.stated_at is not None
        and not _has_times_of(sample, given)
        and not (given.end is None and _lies_within(given.stated_at, sample))
    )


def _lies_within(time: float, composite: Sample) -> bool:
    """A file with one time for each sample may give a composite's start, middle or end."""
    start, end = composite.sampled_at, composite.until
    return bool(start and end and start < end and start - MINUTE_S < time < end + MINUTE_S)


def _has_times_of(earlier: Sample | Statement, given: Sample) -> bool:
    """Its start, and its end if it gives one."""
    return all(
        time is None or (then is not None and same_time((then, 0), (time, 0), same_id=True))
        for then, time in ((earlier.time, given.time), (earlier.end, given.end))
    )


def outdated(
    old: LabValue, analyte: str, report: Report, said: Sequence[Statement], route: str
) -> str:
    """Why a value that differs from the present one does not replace it, if so."""
    revision = report.sample.revision
    if route == "person":
        return ""
    if revision is not None and old.revision is not None and revision != old.revision:
        return f"revision {old.revision} is newer" if revision < old.revision else ""
    changed_back = route == old.route and not (report.repeated or old.corrected)
    if not changed_back and report.restates(analyte, said):
        return (
            "it has since been withdrawn" if old.value is None else f"it is now {amount(old.value)}"
        )
    return ""


def has_moved(known: Sample, sample: Sample) -> bool:
    """In its id or its time, by more than a finer form of that time does."""
    if (known.key and known.key != sample.key) or known.end != sample.end:
        return True
    if sample.stated_at is None:
        return False
    if known.stated_at is None:
        return abs(sample.stated_at - (known.sampled_at or 0)) >= MINUTE_S
    times = (known.stated_at, known.precision_s), (sample.stated_at, sample.precision_s)
    return not same_time(*times, same_id=True)


def higher(*revisions: int | None) -> int | None:
    return max((revision for revision in revisions if revision is not None), default=None)
