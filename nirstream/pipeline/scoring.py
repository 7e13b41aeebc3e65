"""Scoring a batch of one line's spectra, each with its product's model."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import isnan

import numpy as np

from nirstream.errors import InputError
from nirstream.model.alignment import align
from nirstream.model.arrays import ABSURD, Floats
from nirstream.model.model import Model
from nirstream.model.quantity import Quantity, to_absorbance
from nirstream.monitor.products import product_named
from nirstream.monitor.spectrum import ScoredSpectrum, Spectrum


def score_spectra(
    spectra: Sequence[Spectrum],
    models: Mapping[str, Model],
    ordered: str,
    quantity: Quantity | None,
) -> list[ScoredSpectrum]:
    """`models` holds each product's model.

    `ordered` is the product of spectra that name none, which a line's lone, nameless model
    ignores. `quantity` is the instrument's, if stated.
    """
    ordered = "" if "" in models else ordered
    scored: dict[int, ScoredSpectrum] = {}
    batches: dict[str, tuple[list[int], list[Floats]]] = defaultdict(lambda: ([], []))
    for i, spectrum in enumerate(spectra):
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
        scored[i] = ScoredSpectrum(spectrum, product, fault, model)

    for product, (indices, rows) in batches.items():
        model = models[product]
        with np.errstate(all="ignore"):
            absorbance = to_absorbance(np.array(rows, np.float64), quantity or model.quantity)
            stored = absorbance.astype("<f4")
        scores = model.score(absorbance, "absorbance")
        predictions, widening = scores.values.tolist(), scores.widening.tolist()
        unsure, outlier = scores.unsure.tolist(), scores.outlier.tolist()
        level, t2, q = scores.level.tolist(), scores.t2.tolist(), scores.q.tolist()
        for n, (i, row) in enumerate(zip(indices, stored, strict=True)):
            scored[i] = ScoredSpectrum(
                spectrum=spectra[i],
                product=product,
                fault=_why_unusable(row) if isnan(predictions[n][0]) else "",
                model=model,
                absorbance=row,
                values=predictions[n],
                widening=widening[n],
                unsure=unsure[n],
                level=level[n],
                t2=t2[n],
                q=q[n],
                outlier=outlier[n],
            )
    return [scored[i] for i in range(len(spectra))]


def on_axis(values: Floats, axis: Floats | None, model: Model) -> Floats:
    """Raises InputError where the spectrum does not fit the model."""
    if len(values) != len(model.axis):
        raise InputError(
            f"the spectrum has {len(values)} channels, and the model {len(model.axis)}"
        )
    return values if axis is None else align(values, axis, model.target)


def _why_unusable(absorbance: Floats) -> str:
    if np.abs(absorbance).max() < ABSURD:
        return "the spectrum is flat"
    return "the spectrum holds values that are not finite, or absurdly large"
