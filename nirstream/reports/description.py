"""A model in words and figures, for `model show` and the reports."""

import math
from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo

import numpy as np
from msgspec import to_builtins
from msgspec.structs import asdict

from nirstream.model.analyte import Analyte
from nirstream.model.axis import describe_axis
from nirstream.model.figures import figure, padded_figure, signed_figure
from nirstream.model.model import Model
from nirstream.model.term import channels_of
from nirstream.reports.wording import reworded, when

Facts = list[tuple[str, str]]

_QUANTITIES = {
    "absorbance": "absorbance",
    "reflectance": "reflectance as a fraction",
    "reflectance_percent": "reflectance in percent",
}


def fixed(value: float, decimals: int) -> str:
    return f"{value:.{decimals}f}" if math.isfinite(value) else "-"


def title(analyte: Analyte) -> str:
    return f"{analyte.name} ({analyte.unit})" if analyte.unit else analyte.name


def model_facts(model: Model, zone: tzinfo = UTC, *, from_file: bool = True) -> Facts:
    origin, screening = model.provenance, model.screening
    facts = [
        ("Model id", model.id),
        ("Method", origin.method),
        ("Made", " by ".join(filter(None, (_made(origin.created, zone), origin.software)))),
        ("Made from", origin.parent),
        ("Calibration data", origin.data and f"{origin.data}, {origin.samples} spectra"),
        ("Calibration data SHA-256", origin.data_sha256),
        ("Data in the file", _kept(model) if from_file else ""),
        ("Axis", f"{describe_axis(model.positions)} {model.axis_unit}".rstrip()),
        ("Input", _QUANTITIES[model.quantity]),
        (
            "Screening",
            f"PCA of {len(screening.variances)} components on {screening.pretreatment} spectra; "
            f"limits T2 {padded_figure(screening.t2_limit)}, Q {padded_figure(screening.q_limit)}"
            if screening
            else "none: outliers are not flagged",
        ),
        ("No good for", ", ".join(origin.no_good)),
        *(("Note", reworded(note, zone)) for note in origin.notes),
    ]
    return [(name, value) for name, value in facts if value]


def _made(created: str, zone: tzinfo) -> str:
    try:
        return when(datetime.strptime(created, "%Y-%m-%dT%H:%M:%S%z").timestamp(), zone)
    except (ValueError, OverflowError):
        return created


def _kept(model: Model) -> str:
    kept = model.provenance.kept
    return f"{len(kept.ids)} spectra, with their ids and reference values" if kept else "none"


def analyte_facts(model: Model, analyte: Analyte) -> Facts:
    rmse = "estimated, as surely as by a test" if model.provenance.parent else "RMSE"
    facts = [
        ("Range", f"{figure(analyte.low, 6)} to {figure(analyte.high, 6)}"),
        (
            "Error",
            f"{padded_figure(analyte.error)} ({rmse} on {analyte.error_samples} unseen samples)",
        ),
        ("95% interval", _interval(analyte)),
        ("Channels", f"{len(analyte.channels)} of {len(model.axis)}"),
        *(
            (f"Term {index}", f"{term.pretreatment}: {len(term.channels)} selected")
            for index, term in enumerate(analyte.terms, 1)
        ),
    ]
    if curve := analyte.curve:
        bend = f"score {signed_figure(curve.quadratic)} (score - {padded_figure(curve.centre)})^2"
        ends = f"{figure(curve.low)} to {figure(curve.high)}"
        facts.append(("Curve", f"{bend}, straight outside {ends}"))
    if head := analyte.head:
        facts.append(
            (
                "Head",
                f"follows curvature, from {len(head.inputs)} further dot products on "
                f"{len(channels_of(head.inputs))} of the channels and {len(head.centres)} "
                f"calibration samples. It has a share of {head.share:.0%}, which falls to none "
                "away from them",
            )
        )
    return facts


def _interval(analyte: Analyte) -> str:
    usual = f"prediction ± {padded_figure(analyte.interval)}"
    if not analyte.leverage.probes:
        return usual
    most = padded_figure(analyte.interval * analyte.leverage.limit)
    return f"{usual} for a usual spectrum and wider for others; beyond ± {most} it is unsure"


def bands(model: Model, analyte: Analyte) -> list[str]:
    """The selected channels, with neighbours joined: 928-934."""
    channels = np.array(sorted(analyte.channels), dtype=np.int64)
    runs = np.split(channels, np.flatnonzero(np.diff(channels) > 1) + 1) if len(channels) else []
    ends = sorted(sorted({model.axis[run[0]], model.axis[run[-1]]}) for run in runs)
    return ["-".join(figure(end, 5) for end in band) for band in ends]


def model_figures(model: Model) -> dict[str, object]:
    return {
        "model": model.id,
        "channels": len(model.axis),
        "axis": [model.axis[0], model.axis[-1]],
        "axis_unit": model.axis_unit,
        "quantity": model.quantity,
        "screening": model.screening is not None,
        "provenance": {
            name: to_builtins(value)
            for name, value in asdict(model.provenance).items()
            if name not in ("fingerprints", "kept")
        },
        "spectra_in_file": len(model.provenance.kept.ids) if model.provenance.kept else 0,
        "analytes": {
            analyte.name: {
                "unit": analyte.unit,
                "range": [analyte.low, analyte.high],
                "error": analyte.error,
                "error_samples": analyte.error_samples,
                "interval": analyte.interval,
                "widest_interval": analyte.interval * analyte.leverage.limit,
                "linear": not (analyte.curve or analyte.head),
                "nsiv": len(analyte.channels),
                "pretreatments": [str(term.pretreatment) for term in analyte.terms],
                "selected": [model.axis[channel] for channel in sorted(analyte.channels)],
            }
            for analyte in model.analytes
        },
    }


def coefficient_rows(model: Model) -> Iterator[list[str | float | None]]:
    """Analyte, term, pretreatment, channel and coefficient. The intercept is term 0."""
    for analyte in model.analytes:
        yield [analyte.name, 0, "intercept", None, analyte.intercept]
        for index, term in enumerate(analyte.terms, 1):
            steps = str(term.pretreatment)
            for channel, coefficient in zip(term.channels, term.coefficients, strict=True):
                yield [analyte.name, index, steps, model.axis[channel], coefficient]
