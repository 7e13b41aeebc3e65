"""Which of two things that were said of one sample counts.

The later does, unless it has a lower revision or only repeats what has since been corrected.
A person's word always counts. Of two forms of one time, the finer does.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from nirstream.monitor.lab.matching import Report
from nirstream.monitor.lab.records import MINUTE_S, LabValue, Sample, Statement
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
    when = given.time, given.precision_s
    if given.stated_at is None:
        better = known.time is None
    elif known.stated_at is None:
        better, sample = True, replace(sample, question="")
    elif same_time((known.stated_at, known.precision_s), when, same_id=True):
        better = is_finer(given.time, known.stated_at)
    else:
        repeat = any(
            s.time and same_time((s.time, s.precision_s), when, same_id=True) for s in said
        )
        revised = known.revision is not None and sample.revision != known.revision
        better = route == "person" or revised or not repeat
    if better:
        return replace(sample, time=given.time, precision_s=given.precision_s, end=given.end)
    return replace(sample, end=given.end) if given.end and given.time == known.time else sample


def outdated(
    old: LabValue, value: float | None, report: Report, said: Sequence[Statement], route: str
) -> str:
    """Why a value that differs from the present one does not replace it, if so."""
    revision = report.sample.revision
    if route == "person":
        return ""
    if revision is not None and old.revision is not None and revision != old.revision:
        return f"revision {old.revision} is newer" if revision < old.revision else ""
    changed_back = route == old.route and not report.repeat
    if not changed_back and any((s.analyte, s.value) == (old.analyte, value) for s in said):
        return "it has since been withdrawn" if old.value is None else f"it is now {old.value:g}"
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
