"""Charts of predictions against reference values, and of spectra against the screening."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from nirstream.model.analyte import Analyte
from nirstream.model.arrays import Floats, Ints
from nirstream.model.screening import Screening
from nirstream.reports import charts
from nirstream.reports.charts import Chart, chart, plain_log_axis
from nirstream.reports.description import title


class Points(NamedTuple):
    label: str
    x: Floats | Ints
    y: Floats
    colour: str = charts.BLUE
    marker: str = "o"


def prediction_chart(analyte: Analyte, sets: Sequence[Points], caption: str) -> Chart:
    """Each set has reference values as x and predictions as y."""

    def draw(axes: Axes) -> None:
        values = np.concatenate([side for points in sets for side in (points.x, points.y)])
        margin = 0.04 * np.ptp(values) or analyte.interval
        ends = np.array([values.min() - margin, values.max() + margin])
        axes.fill_between(
            ends, ends - analyte.interval, ends + analyte.interval, color=charts.PALE, lw=0
        )
        axes.plot(ends, ends, color=charts.GREY, lw=0.7)
        _scatter(axes, sets)
        axes.set(xlim=ends, ylim=ends, xlabel=f"Reference {title(analyte)}", ylabel="Prediction")

    caption = f"{caption} The band is the 95% interval of a usual spectrum."
    return chart(draw, "Prediction against reference", caption, height_in=2.9)


def residual_chart(analyte: Analyte, sets: Sequence[Points]) -> Chart:
    """Takes the sets of `prediction_chart`."""

    def draw(axes: Axes) -> None:
        _interval(axes, analyte)
        _scatter(axes, [points._replace(x=points.y, y=points.x - points.y) for points in sets])
        axes.set(xlabel=f"Predicted {title(analyte)}", ylabel="Residual")

    caption = "Reference minus prediction. A bend or a funnel shows an error that depends on level."
    return chart(draw, "Residual against prediction", caption, height_in=2.9)


def sequence_chart(
    analyte: Analyte, sets: Sequence[Points], name: str, caption: str, *, wide: bool = False
) -> Chart:
    """Each set has the spectra's numbers as x and residuals as y. The first is drawn on top."""

    def draw(axes: Axes) -> None:
        _interval(axes, analyte)
        for index, points in enumerate(sets):
            axes.plot(
                points.x,
                points.y,
                label=points.label,
                color=points.colour,
                lw=0.6,
                marker=points.marker if len(points.x) <= 200 else "",
                ms=2,
                zorder=3 - index / 10,
                rasterized=len(points.x) > charts.MOST_VECTOR_MARKS,
            )
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.set(xlabel="Spectrum, in file order", ylabel="Residual")

    return chart(draw, name, caption, wide=wide, height_in=2.1)


def screening_chart(screening: Screening, sets: Sequence[Points]) -> Chart:
    """Each set has T2 as x and Q as y."""

    def draw(axes: Axes) -> None:
        least_t2, least_q = 1e-4 * screening.t2_limit, 1e-4 * screening.q_limit
        _scatter(axes, [p._replace(x=p.x.clip(least_t2), y=p.y.clip(least_q)) for p in sets])
        axes.axvline(screening.t2_limit, color=charts.RED, ls="--", lw=0.8, label="Limits")
        axes.axhline(screening.q_limit, color=charts.RED, ls="--", lw=0.8)
        plain_log_axis(axes, "x")
        plain_log_axis(axes, "y")
        axes.set(xlabel="Hotelling's T²", ylabel="Residual Q")

    caption = (
        "T² is how extreme a spectrum is among the calibration's kinds of variation, and Q how "
        "much of it is of another kind. Past either limit it is flagged as an outlier, as it is "
        "for a spike, a far-off signal level, or intervals that have all grown too far."
    )
    return chart(draw, "T² against Q", caption, wide=True, height_in=2.7)


def _interval(axes: Axes, analyte: Analyte) -> None:
    axes.axhspan(-analyte.interval, analyte.interval, color=charts.PALE, lw=0)
    axes.axhline(0, color=charts.GREY, lw=0.7)


def _scatter(axes: Axes, sets: Sequence[Points]) -> None:
    for points in sets:
        if len(points.x):
            axes.plot(
                points.x,
                points.y,
                points.marker,
                label=points.label,
                color=points.colour,
                ms=4.5 if points.marker == "x" else 3.2,
                mew=1 if points.marker == "x" else 0,
                alpha=0.75,
                rasterized=len(points.x) > charts.MOST_VECTOR_MARKS,
            )
