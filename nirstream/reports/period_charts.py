"""Charts over time: the predictions, and the control charts of their residuals."""

from collections.abc import Callable, Iterable, Sequence
from datetime import tzinfo
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes

from nirstream.model.arrays import Floats
from nirstream.monitor.lab.accuracy import CUSUM_LIMIT
from nirstream.reports import charts
from nirstream.reports.charts import Chart, chart
from nirstream.reports.description import title
from nirstream.reports.period import AnalyteRecord, ModelRecord, Period

_MARKS = (charts.BLUE, "o"), (charts.GREEN, "s"), (charts.ORANGE, "^"), (charts.INK, "D")
_LIMIT: dict[str, Any] = {"color": charts.RED, "linestyle": "--", "linewidth": 0.8}


def time_charts(record: AnalyteRecord, period: Period, zone: tzinfo) -> list[Chart]:
    def over_time(draw: Callable[[Axes, AnalyteRecord], None], name: str, caption: str) -> Chart:
        def frame(axes: Axes) -> None:
            draw(axes, record)
            locator = dates.AutoDateLocator(zone, minticks=3, maxticks=9)  # type: ignore[no-untyped-call]
            axes.xaxis.set_major_locator(locator)
            axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, zone))  # type: ignore[no-untyped-call]
            margin = max((period.end - period.start) / 100, 5)
            axes.set_xlim(*_days([period.start - margin, period.end + margin]))

        return chart(frame, name, caption, wide=True, height_in=2.1)

    made = [
        over_time(
            _predictions,
            "Predictions and lab values",
            "The band spans the single predictions. Outliers and an empty belt are left out.",
        )
    ]
    if record.models:
        made += [
            over_time(
                _residuals,
                "Control chart of residuals",
                "The band is 2 sigma, and should hold 19 of 20. The limits are 3 sigma.",
            ),
            over_time(
                _cusum,
                "CUSUM",
                "It adds up a small, lasting bias: upwards where the lab is above the "
                "predictions. Past a limit, residual_drift is raised.",
            ),
        ]
    return made


def model_marks(models: Sequence[ModelRecord]) -> Iterable[tuple[ModelRecord, tuple[str, str]]]:
    """Each model with its colour and marker."""
    return zip(models, cycle(_MARKS))


def _predictions(axes: Axes, record: AnalyteRecord) -> None:
    if trend := record.trend:
        time = _days(trend.time)
        axes.vlines(time, trend.low, trend.high, color=charts.PALE, lw=max(400 / len(time), 0.9))
        axes.plot(time, trend.mean, ".-", color=charts.GREY, lw=0.8, ms=1, label="Mean prediction")
    for each in record.models:
        label = "Lab value" if each is record.models[0] else ""
        _plot(axes, each, each.test.reference, (charts.RED, "o"), label, lw=0)
    limits = [limit for limit in (record.limits.low, record.limits.high) if limit is not None]
    for index, limit in enumerate(limits):
        axes.axhline(limit, label="" if index else "Specification", **_LIMIT)
    axes.set(ylabel=title(record.analyte))


def _residuals(axes: Axes, record: AnalyteRecord) -> None:
    for each, mark in model_marks(record.models):
        ends, sigma = _days([each.pairs[0].sampled_at, each.pairs[-1].sampled_at]), each.sigma.value
        axes.fill_between(ends, -2 * sigma, 2 * sigma, color=charts.PALE, lw=0)
        axes.hlines([-3 * sigma, 3 * sigma], *ends, **_LIMIT)
        _plot(axes, each, each.test.residuals, mark, f"Model {each.model.id}")
    axes.axhline(0, color=charts.GREY, lw=0.7)
    axes.set(ylabel="Lab - prediction")


def _cusum(axes: Axes, record: AnalyteRecord) -> None:
    for each, mark in model_marks(record.models):
        high, low = np.array(each.cusum).T
        _plot(axes, each, high, mark, f"Model {each.model.id}")
        _plot(axes, each, -low, mark, "")
    for limit in (-CUSUM_LIMIT, CUSUM_LIMIT):
        axes.axhline(limit, **_LIMIT)
    axes.set(ylabel="Sum, in sigmas")


def _plot(
    axes: Axes,
    record: ModelRecord,
    values: Floats,
    mark: tuple[str, str],
    label: str,
    lw: float = 0.6,
) -> None:
    axes.plot(
        _days([pair.sampled_at for pair in record.pairs]),
        values,
        color=mark[0],
        marker=mark[1],
        ms=2.6 if len(values) <= 200 else 1.4,
        mew=0,
        lw=lw,
        label=label,
        rasterized=len(values) > charts.MOST_VECTOR_MARKS,
    )


def _days(seconds: Sequence[float] | Floats) -> Floats:
    """Matplotlib counts days since 1970."""
    return np.asarray(seconds, dtype=np.float64) / 86400
