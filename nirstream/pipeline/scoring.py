"""Scoring a batch of one line's spectra, each with its product's model."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from nirstream.errors import InputError
from nirstream.model.arrays import Floats
from nirstream.model.axis import align
from nirstream.model.kernels import ABSURD
from nirstream.model.model import Model
from nirstream.model.quantity import Quantity, to_absorbance
from nirstream.monitor.product_watch import product_named
from nirstream.monitor.records import Reading, Spectrum

# Spectra, each with the longest that it can have waited at the broker, in seconds.
Arrivals: TypeAlias = Sequence[tuple[Spectrum, float]]


def score_spectra(
    arrivals: Arrivals,
    models: Mapping[str, Model],
    ordered: str,
    quantity: Quantity | None,
) -> list[Reading]:
    """`models` holds each product's model.

    `ordered` is the product of spectra that name none. `quantity` is the instrument's, if stated.
    """
    readings: dict[int, Reading] = {}
    batches: dict[str, tuple[list[int], list[Floats]]] = defaultdict(lambda: ([], []))
    for i, (spectrum, waited_s) in enumerate(arrivals):
        product, model, fault = "", None, spectrum.fault
        try:
            product = product_named(spectrum.product or ordered, models)
            model = models[product]
            if spectrum.values is not None:
                values = on_axis(spectrum.values, spectrum.axis, model)
                indices, rows = batches[product]
                indices.append(i)
                rows.append(values)
                continue
        except InputError as error:
            fault = fault or str(error)
        readings[i] = Reading(spectrum, waited_s, product, fault, model)

    for product, (indices, rows) in batches.items():
        model = models[product]
        with np.errstate(all="ignore"):
            absorbance = to_absorbance(np.array(rows, np.float64), quantity or model.quantity)
            stored = absorbance.astype("<f4")
        scores = model.score(absorbance, "absorbance")
        columns = scores.values, scores.level, scores.t2, scores.q, scores.outlier
        for i, row, predictions, level, t2, q, outlier in zip(
            indices, stored, *(column.tolist() for column in columns), strict=True
        ):
            fault = "" if predictions[0] == predictions[0] else _why_unusable(row)
            spectrum, waited_s = arrivals[i]
            readings[i] = Reading(
                spectrum, waited_s, product, fault, model, row, predictions, level, t2, q, outlier
            )
    return [readings[i] for i in range(len(arrivals))]


def on_axis(values: Floats, axis: Floats | None, model: Model) -> Floats:
    """Raises InputError where the spectrum does not fit the model."""
    if len(values) != len(model.axis):
        raise InputError(
            f"the spectrum has {len(values)} channels, and the model {len(model.axis)}"
        )
    return values if axis is None else align(values, axis, model.positions)


def _why_unusable(absorbance: Floats) -> str:
    if np.abs(absorbance).max() < ABSURD:
        return "the spectrum is flat"
    return "the spectrum holds values that are not finite, or absurdly large"
