"""Charts over time: the predictions, the control charts of their residuals, and the checks."""

from collections.abc import Callable, Iterable, Sequence
from datetime import tzinfo
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from nirstream.model.arrays import Floats
from nirstream.monitor.alarms.kinds import KINDS
from nirstream.monitor.checks.records import CheckRecord
from nirstream.monitor.lab.accuracy import CUSUM_LIMIT
from nirstream.monitor.lab.records import Pair
from nirstream.reports import charts
from nirstream.reports.charts import Chart, chart
from nirstream.reports.description import title
from nirstream.reports.period.excursions import Excursion
from nirstream.reports.period.records import AnalyteRecord, ModelRecord, Period
from nirstream.reports.period.time_axis import days, lay_out_time
from nirstream.reports.wording import when
from nirstream.service.web.trend import TrendView

_MARKS = (charts.BLUE, "o"), (charts.GREEN, "s"), (charts.ORANGE, "^"), (charts.INK, "D")
_LIMIT: dict[str, Any] = {"color": charts.RED, "linestyle": "--", "linewidth": 0.8}

# The label, colour and hatching of each kind of stretch without predictions.
_STRETCHES = {
    "silent": ("No spectra", "#e8a48a", "////"),
    "maintenance": ("Maintenance", "#8dbfdd", "\\\\\\\\"),
    "product": ("Another product", "#c9d0d8", "...."),
}
_OTHER_STRETCH = "Not measuring", "#c9d0d8", "xxxx"

_MOST_EXPLAINED = 3


def time_charts(record: AnalyteRecord, period: Period, zone: tzinfo) -> list[Chart]:
    def over_time(draw: Callable[[Axes], None], name: str, caption: str) -> Chart:
        def frame(axes: Axes) -> None:
            draw(axes)
            lay_out_time(axes, period.start, period.end, zone)

        return chart(frame, name, caption, wide=True, height_in=2.2)

    band = "The line is their mean, and the band their range. " if record.trend.summarised else ""
    caption = f"{band}Orange dots mark predictions that were not usable."
    made = [over_time(partial(_predictions, record), "Predictions and lab values", caption)]
    if record.models:
        caption = "The band is 2 sigma, and should hold 19 of 20. The limits are 3 sigma."
        made.append(over_time(partial(_residuals, record), "Control chart of residuals", caption))
        made.append(over_time(partial(_cusum, record), "CUSUM", _cusum_caption(record, zone)))
    own = record.product, record.analyte.name
    if checks := [check for check in period.checks if (check.product, check.analyte) == own]:
        caption = "How much higher predictions read than at the baseline, and the limits."
        made.append(over_time(partial(_checks, checks), "Checks on a standard", caption))
    return made


def model_marks(models: Sequence[ModelRecord]) -> Iterable[tuple[ModelRecord, tuple[str, str]]]:
    """Each model with its colour and marker."""
    return zip(models, cycle(_MARKS))


def _cusum_caption(record: AnalyteRecord, zone: tzinfo) -> str:
    excursions = sorted(each for model in record.models for each in model.unannounced)
    sentences = [
        "It adds up a small, lasting bias: upwards where the lab is above the predictions. Past a "
        f'limit, the alarm "{KINDS["residual_drift"].title}" is raised.',
        *(_explained(each, zone) for each in excursions[:_MOST_EXPLAINED]),
    ]
    if more := len(excursions[_MOST_EXPLAINED:]):
        sentences.append(f"The alarm is missing for such reasons in {more} more places.")
    return " ".join(sentences)


def _explained(excursion: Excursion, zone: tzinfo) -> str:
    start, end = when(excursion.start, zone), when(excursion.end, zone)
    span = f"At {start}" if start == end else f"From {start} to {end}"
    match excursion.cause:
        case "later":
            why = f"the alarm came after this period, at {when(excursion.raised, zone)}"
        case "replaced":
            why = "no alarm was raised: another model was active by the time those lab values came"
        case "hindsight":
            why = (
                "no alarm was raised. The line never saw this sum: its lab values came together or "
                "out of order, or they or sigma have been changed since"
            )
    return f"{span} it is past a limit, but {why}."


def _predictions(record: AnalyteRecord, axes: Axes) -> None:
    _trend(axes, record.trend)
    _stretches(axes, record.trend)
    changes = [change.time for change in record.trend.models if change.time > record.trend.start]
    for index, time in enumerate(days(changes)):
        axes.axvline(time, color=charts.INK, ls=":", lw=0.9, label="" if index else "New model")
    if pairs := [pair for each in record.models for pair in each.pairs]:
        _plot(axes, pairs, [pair.lab for pair in pairs], (charts.BLUE, "o"), "Lab value", lw=0)
    limits = [limit for limit in (record.limits.low, record.limits.high) if limit is not None]
    for index, limit in enumerate(limits):
        axes.axhline(limit, label="" if index else "Specification", **_LIMIT)
    axes.set(ylabel=title(record.analyte))


def _trend(axes: Axes, trend: TrendView) -> None:
    if not trend.points:
        return
    rows = [(p.time, p.value, p.low, p.high, p.doubtful) for p in trend.points]
    seconds, value, low, high, doubtful = np.array(rows, dtype=np.float64).T
    time, unusable = days(seconds), (doubtful > 0) & np.isfinite(value)
    axes.vlines(time, low, high, color=charts.PALE, lw=0.9)
    axes.plot(time, value, ".-", color=charts.GREY, lw=0.8, ms=1, label="Prediction")
    if unusable.any():
        axes.plot(
            time[unusable], value[unusable], ".", color=charts.ORANGE, ms=3, label="Not usable"
        )


def _stretches(axes: Axes, trend: TrendView) -> None:
    by_style: dict[tuple[str, str, str], list[tuple[float, float]]] = {}
    for stretch in trend.stretches:
        start, end = days([stretch.start, stretch.end])
        style = _STRETCHES.get(stretch.kind, _OTHER_STRETCH)
        by_style.setdefault(style, []).append((start, end - start))
    for (label, colour, hatch), spans in by_style.items():
        look: dict[str, Any] = {"facecolor": "none", "edgecolor": colour, "hatch": hatch, "lw": 0.4}
        axes.broken_barh(spans, (0, 1), transform=axes.get_xaxis_transform(), label=label, **look)


def _residuals(record: AnalyteRecord, axes: Axes) -> None:
    for each, mark in model_marks(record.models):
        ends, sigma = days([each.pairs[0].sampled_at, each.pairs[-1].sampled_at]), each.sigma.value
        axes.fill_between(ends, -2 * sigma, 2 * sigma, color=charts.PALE, lw=0)
        axes.hlines([-3 * sigma, 3 * sigma], *ends, **_LIMIT)
        _plot(axes, each.pairs, each.test.residuals, mark, f"Model {each.model.id}")
    axes.axhline(0, color=charts.GREY, lw=0.7)
    axes.set(ylabel="Lab - prediction")


def _cusum(record: AnalyteRecord, axes: Axes) -> None:
    for each, mark in model_marks(record.models):
        high, low = np.array(each.cusum).T
        _plot(axes, each.pairs, high, mark, f"Model {each.model.id}")
        _plot(axes, each.pairs, -low, mark, "")
    for limit in (-CUSUM_LIMIT, CUSUM_LIMIT):
        axes.axhline(limit, **_LIMIT)
    axes.set(ylabel="Sum, in sigmas")


def _checks(checks: Sequence[CheckRecord], axes: Axes) -> None:
    standards = dict.fromkeys(check.standard for check in checks)
    for standard, (colour, marker) in zip(standards, cycle(_MARKS)):
        rows = [(c.time, c.move, c.limit) for c in checks if c.standard == standard]
        seconds, move, limit = np.array(rows, dtype=np.float64).T
        axes.plot(days(seconds), move, color=colour, marker=marker, ms=3, lw=0.6, label=standard)
        for side in (limit, -limit):
            axes.plot(days(seconds), side, marker="_", drawstyle="steps-post", **_LIMIT)
    axes.axhline(0, color=charts.GREY, lw=0.7)
    axes.set(ylabel=f"Move ({checks[-1].unit})" if checks[-1].unit else "Move")


def _plot(
    axes: Axes,
    pairs: Sequence[Pair],
    values: Sequence[float] | Floats,
    mark: tuple[str, str],
    label: str,
    lw: float = 0.6,
) -> None:
    axes.plot(
        days([pair.sampled_at for pair in pairs]),
        values,
        color=mark[0],
        marker=mark[1],
        ms=2.6 if len(values) <= 200 else 1.4,
        mew=0,
        lw=lw,
        label=label,
        rasterized=len(values) > charts.MOST_VECTOR_MARKS,
    )
