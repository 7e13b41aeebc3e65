"""What a line holds against an adjustment: its lab values, its check standard, or plain sense."""

import math
from collections.abc import Iterable, Sequence
from itertools import takewhile
from statistics import fmean

from nirstream.errors import InputError
from nirstream.model.figures import figure
from nirstream.monitor.accuracy_watch import AccuracyWatch
from nirstream.monitor.checks.records import CheckRecord
from nirstream.monitor.checks.state import Standard
from nirstream.monitor.commands import Adjust
from nirstream.monitor.lab.accuracy import FEW_PAIRS, Accuracy
from nirstream.monitor.lab.records import Pair

# In sigmas: a lab value that shows a fault, and the bias that the drift alarm lets pass.
_FAR, _SLACK = 2.5, 0.5

# Shares of the calibrated range: the most to move on no evidence, and to end up outside it.
_MOST_UNSUPPORTED, _MOST_BEYOND = 0.5, 0.1


def witnesses(accuracy: Accuracy, serviced: float) -> list[Pair]:
    """The latest pairs, as far as they show a fault. Sound ones may be from before it.

    Those from before a service count only while they are all that is known of a standing alarm.
    """
    far = _FAR * accuracy.sigma.value
    believed = [pair for pair in accuracy.assessed if pair not in accuracy.held][-FEW_PAIRS:]
    found = list(takewhile(lambda p: p.with_outliers or abs(p.residual) > far, believed[::-1]))
    if alarmed := bool(accuracy.drift or accuracy.rmse_high):
        found = max(found, (accuracy.drift or accuracy.pairs)[-FEW_PAIRS:], key=len)
    since = [pair for pair in found if pair.sampled_at > serviced]
    return found if alarmed and not since else since


def check_against_lab(
    command: Adjust, watch: AccuracyWatch, accuracy: Accuracy, pairs: Sequence[Pair]
) -> None:
    """An adjustment clears the accuracy alarms, so it must cure what they found."""
    count = len(pairs)
    left = [pair.lab - command.applied_to(pair.prediction) for pair in pairs]
    before, after = fmean(pair.residual for pair in pairs), fmean(left)
    values = f"the last {count} lab values" if count > 1 else "the last lab value"
    slack = _SLACK * accuracy.sigma.value
    most = min(slack + 2 * accuracy.sigma.value / math.sqrt(count), slack + abs(before))
    if accuracy.drift or accuracy.rmse_high:
        most = min(most, max(abs(before) / 2, slack))
    if abs(after) > most:
        raise InputError(
            f"by {values}, {watch.analyte.name} would then read {watch.amount(abs(after))} too "
            f"{'low' if after > 0 else 'high'}: the bias to add is {figure(command.bias + after)}. "
            "If the instrument has been serviced since, record that with "
            "`nirstream line maintenance on` and `off`, and take a new sample"
        )
    if accuracy.rmse_high and math.hypot(*left) > accuracy.limit(count) * math.sqrt(count):
        raise InputError(
            f"this would not cure rmse_high: {values} scatter too much. "
            "Use `nirstream model recalibrate`"
        )


def check_against_standard(step: float, watch: AccuracyWatch, failed: CheckRecord) -> None:
    """`step` is what the adjustment adds to the present prediction."""
    if failed.reason:
        raise InputError(f"the standard {failed.standard!r} has moved. {failed.reason}")
    move = failed.move or 0.0
    overshoots = (move + step) * move < 0 and abs(move + step) > (failed.limit or 0)
    if overshoots or abs(move + step) >= abs(move):
        raise InputError(
            f"by the standard {failed.standard!r}, {watch.analyte.name} reads "
            f"{watch.amount(abs(move))} too {'high' if move > 0 else 'low'}: the bias to add is "
            f"{figure(-move)}"
        )


def check_not_repeated(
    step: float, watch: AccuracyWatch, product: str, standards: Iterable[Standard]
) -> None:
    """A standard cannot show that its move was undone twice, and no lab value has spoken yet."""
    for standard in standards if not watch.accuracy.assessed else ():
        tracks = standard.adjusted(watch.analyte.name)
        if any(step * track.allowance > 0 for track in tracks if product in track.products):
            raise InputError(
                f"the move of the standard {standard.name!r} has been made up for already. "
                "A further step that way needs a lab value"
            )


def check_size(step: float, watch: AccuracyWatch, level: float) -> None:
    """Of a step from the present `level` that nothing on the line bears out."""
    analyte = watch.analyte
    span = analyte.high - analyte.low
    margin = _MOST_BEYOND * span
    before, after = (max(analyte.low - x, x - analyte.high, margin) for x in (level, level + step))
    brought_back = after == margin < before
    if after > before or (abs(step) > _MOST_UNSUPPORTED * span and not brought_back):
        raise InputError(
            f"{analyte.name} would go from {figure(level)} to {watch.amount(level + step)}, in a "
            f"calibrated range of {figure(analyte.low)} to {figure(analyte.high)}. Check the sign "
            "and the unit. So large a step needs a lab value that shows it"
        )
