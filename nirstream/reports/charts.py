"""The look of every chart, and how one becomes part of a page."""

import base64
import io
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers differ too, for print.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
INK, GREY, PALE = "#1c2530", "#7b8794", "#e4e9ee"

# More marks than this are drawn as pixels, which keeps a page small.
MOST_VECTOR_MARKS = 1500

_STYLE = {
    "font.family": "sans-serif",
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "font.size": 8,
    "text.parse_math": False,
    "text.color": INK,
    "svg.fonttype": "none",
    "svg.hashsalt": "nirstream",
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-9, 12),
    "grid.color": "#eef1f4",
    "grid.linewidth": 0.6,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "lines.linewidth": 1,
    "legend.frameon": False,
    "legend.fontsize": 7.5,
    "legend.handletextpad": 0.3,
    "legend.columnspacing": 1.0,
    "legend.handlelength": 1.4,
    "legend.borderaxespad": 0.1,
}


@dataclass(frozen=True)
class Chart:
    """`image` is a data URI. A `wide` chart takes the page's width, and any other half of it."""

    title: str
    caption: str
    image: str
    wide: bool


def chart(
    draw: Callable[[Axes], None],
    title: str,
    caption: str = "",
    *,
    wide: bool = False,
    height_in: float = 2.5,
) -> Chart:
    """What `draw` puts on fresh axes, as SVG. Whatever it labels goes in a legend above."""
    svg = io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        # The browser draws the text, with fonts of its own.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(7.2 if wide else 3.5, height_in), layout="constrained")
        axes = figure.add_subplot()
        draw(axes)
        if axes.get_legend_handles_labels()[0]:
            axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=6 if wide else 3)
        figure.savefig(svg, format="svg", dpi=200, metadata={"Date": None, "Creator": None})
    image = "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
    return Chart(title, caption, image, wide)


def plain_log_axis(axes: Axes, which: str) -> None:
    """A logarithmic `x` or `y` axis, labelled 0.01 and 1e5 since labels are plain text."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    low, high = sorted(axis.get_view_interval())
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,), numticks=7))
    axis.set_major_formatter(lambda x, _: re.sub(r"e\+?(-?)0?", r"e\1", f"{x:.4g}"))
    axis.set_minor_formatter(NullFormatter())
