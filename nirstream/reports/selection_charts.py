"""Charts of how channels were selected, and which."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from scipy import ndimage

from nirstream.calibration.results import PathTrace
from nirstream.model.analyte import Analyte
from nirstream.model.arrays import Floats
from nirstream.model.figures import figure
from nirstream.model.model import Model
from nirstream.reports import charts
from nirstream.reports.charts import Chart, chart, plain_log_axis

_AXIS_LABELS = {"nm": "Wavelength (nm)", "cm-1": "Wavenumber (cm⁻¹)", "um": "Wavelength (µm)"}
_MOST_SPECTRA = 40


def channels_chart(model: Model, analyte: Analyte, absorbance: Floats) -> Chart:
    """`absorbance` is (spectra, channels). A few spectra across its levels are drawn."""
    axis = model.positions
    picks = np.unique(np.linspace(0, len(absorbance) - 1, _MOST_SPECTRA).astype(int))
    shown = absorbance[np.argsort(absorbance.mean(axis=1))[picks]]
    low, high = _without_spikes(shown)

    def draw(axes: Axes) -> None:
        dense = shown.size > 4 * charts.MOST_VECTOR_MARKS
        axes.plot(axis, shown.T, color=charts.BLUE, lw=0.4, alpha=0.55, rasterized=dense, zorder=3)
        half = np.abs(np.gradient(axis)).clip(np.ptp(axis) / 700) / 2
        axes.broken_barh(
            [(axis[c] - half[c], 2 * half[c]) for c in sorted(analyte.channels)],
            (0, 1),
            transform=axes.get_xaxis_transform(),
            color="#f6d593",
            lw=0,
            label="Selected",
            antialiased=False,
            rasterized=len(analyte.channels) > 300,
        )
        margin = (high - low) / 20 or 1
        axes.set_ylim(low - margin, high + margin)
        axes.grid(False)
        ends = (axis.min(), axis.max())
        axes.set(
            xlim=ends[::-1] if model.axis_unit == "cm-1" else ends,
            xlabel=_AXIS_LABELS.get(model.axis_unit, "Channel position"),
            ylabel="Absorbance",
        )

    caption = (
        f"{len(analyte.channels)} of {len(axis)} channels, over {len(shown)} calibration spectra. "
        "They are selected after pretreatment, which also draws on other channels."
    )
    if high - low < np.ptp(shown):
        caption += (
            f" Spikes and noise run off the scale: the spectra reach from {figure(shown.min())} to "
            f"{figure(shown.max())}."
        )
    return chart(draw, "Selected channels", caption, wide=True, height_in=2.3)


def _without_spikes(spectra: Floats) -> tuple[float, float]:
    """The range to show: all of it, unless jagged parts dwarf the rest."""
    jumps = np.abs(spectra - ndimage.median_filter(spectra, (1, 5), mode="nearest"))
    usual_height = np.ptp(np.percentile(spectra, [10, 90]))
    smooth = spectra[ndimage.maximum_filter1d(jumps, 15) <= usual_height / 50]
    dwarfed = smooth.size > spectra.size / 4 and np.ptp(spectra) > 3 * np.ptp(smooth) > 0
    kept = smooth if dwarfed else spectra
    return float(kept.min()), float(kept.max())


def path_chart(trace: PathTrace) -> Chart:
    selected = trace.coefficients[trace.chosen] != 0

    def draw(axes: Axes) -> None:
        lines = [np.column_stack([trace.l1s, path]) for path in trace.coefficients.T]
        colours = [charts.BLUE if kept else "#b9c2cc" for kept in selected]
        order = np.argsort(selected, kind="stable").tolist()
        axes.add_collection(
            LineCollection(
                [lines[i] for i in order],
                colors=[colours[i] for i in order],
                linewidths=0.6,
                rasterized=len(lines) > 60,
            )
        )
        # Coefficients grow wild as the penalty vanishes, and would dwarf the part that matters.
        reach = 2.5 * np.abs(trace.coefficients[: trace.chosen + 1]).max(initial=0) or np.inf
        shown = trace.coefficients.clip(-reach, reach)
        low, high = shown.min(initial=0), shown.max(initial=0)
        margin = (high - low) / 20 or 1
        axes.set(ylabel="Standardised coefficient", ylim=(low - margin, high + margin))
        _penalty_axis(axes, trace)

    gamma = f", gamma {trace.gamma:g}" if trace.gamma else ""
    caption = (
        f"The {selected.sum()} blue channels are in at the chosen l1 "
        f"(l2 {figure(trace.l2, 2)}{gamma})."
    )
    return chart(draw, f"Coefficient paths, {trace.method.upper()}", caption, height_in=2.2)


def cross_validation_chart(trace: PathTrace) -> Chart:
    def draw(axes: Axes) -> None:
        low = np.maximum(trace.mse - trace.mse_error, trace.mse / 10)
        axes.fill_between(trace.l1s, low, trace.mse + trace.mse_error, color=charts.PALE, lw=0)
        axes.plot(trace.l1s, trace.mse, color=charts.BLUE)
        axes.plot(trace.l1s[trace.chosen], trace.mse[trace.chosen], "o", color=charts.RED, ms=4)
        plain_log_axis(axes, "y")
        axes.set(ylabel="Cross-validated MSE")
        _penalty_axis(axes, trace)

    caption = f"With one standard error. The chosen l1 is {figure(trace.l1s[trace.chosen])}."
    return chart(draw, f"Cross-validation, {trace.method.upper()}", caption, height_in=2.2)


def _penalty_axis(axes: Axes, trace: PathTrace) -> None:
    axes.axvline(trace.l1s[trace.chosen], color=charts.RED, ls="--", lw=0.8)
    axes.set(xlabel="Penalty l1, falling", xlim=(1.2 * trace.l1s[0], trace.l1s[-1] / 1.2))
    plain_log_axis(axes, "x")
