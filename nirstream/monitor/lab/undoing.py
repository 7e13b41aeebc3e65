"""What it takes to undo a change to a sample's values."""

from collections.abc import Iterable

from nirstream.errors import InputError
from nirstream.monitor.lab.records import LabChange, Sample


def earlier_values(
    sample: Sample, changes: list[LabChange], analyte: str
) -> dict[str, float | None]:
    """As before the last step that changed this `analyte`, or else any. `changes` are latest first.

    A value that has changed again since stays as it is.
    """
    steps = _steps(change for change in changes if change.analyte)
    if not steps:
        raise InputError(f"no value of {sample} has been replaced")
    index = next((i for i, step in enumerate(steps) if analyte in step), 0)
    made_at = max(change.time for change in steps[index].values())
    if any(c.time > made_at and c.was_sampled_at != c.sampled_at for c in changes):
        raise InputError(
            f"the last change to {sample} was of its time. Correct that or its values with "
            "`nirstream lab amend`"
        )
    since = {name for step in steps[:index] for name in step}
    return {name: change.old for name, change in steps[index].items() if name not in since}


def _steps(changes: Iterable[LabChange]) -> list[dict[str, LabChange]]:
    """Those that one command made, by analyte."""
    steps: list[dict[str, LabChange]] = []
    time = None
    for change in changes:
        if change.time != time or change.analyte in steps[-1]:
            steps.append({})
        steps[-1][change.analyte], time = change, change.time
    return steps
