"""Scoring a batch of one line's spectra, each on the axis of its product's model."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np
from msgspec.structs import replace

from nirstream.config.schema import LineConfig
from nirstream.errors import InputError
from nirstream.model.alignment import align, in_unit_of
from nirstream.model.arrays import Floats, measured
from nirstream.model.blank import Blank
from nirstream.model.missing import first_missing, score_with_gaps
from nirstream.model.model import Model
from nirstream.model.quantity import Quantity, to_absorbance
from nirstream.monitor.products import product_named
from nirstream.monitor.spectrum import ScoredSpectrum, Spectrum
from nirstream.pipeline.conditioning.collected_axis import CollectedAxis

# What is scored in one go has one product, unlisted name, model id and quantity.
_Alike: TypeAlias = tuple[str, str, str, Quantity | None]


class Scorer:
    """`models` holds each product's active model. One that has none is put on the `axis`."""

    def __init__(
        self, models: Mapping[str, Model], config: LineConfig, axis: CollectedAxis | None = None
    ) -> None:
        self._models, self._resample, self._axis = models, config.resample, axis
        self._default, self._listed = config.default_product, {n.casefold() for n in models}
        self._one_model = len({model.id for model in models.values()}) == 1
        self._quantity = config.scored_quantity

    def score(
        self, spectra: Sequence[Spectrum], ordered: str, quantity: Quantity | None = None
    ) -> list[ScoredSpectrum]:
        """`ordered` is the product of spectra that name none, which a lone, nameless model
        ignores. `quantity` is the spectra's, if not the instrument's."""
        known = quantity or self._quantity
        ordered = "" if "" in self._models else ordered
        scored: dict[int, ScoredSpectrum] = {}
        batches: dict[_Alike, tuple[Model, list[int], list[Floats]]] = {}
        for i, spectrum in enumerate(spectra):
            quantity = known or spectrum.quantity
            if spectrum.standard:
                scored[i] = self._of_standard(spectrum, quantity)
                continue
            product, unlisted, model, fault = "", "", None, spectrum.fault
            try:
                product, unlisted = self._product(spectrum.product or ordered)
                model = self._models[product]
                if spectrum.values is not None:
                    model, values = self._placed(spectrum.values, spectrum, quantity, model)
                    key = product, unlisted, model.id, quantity
                    _, indices, rows = batches.setdefault(key, (model, [], []))
                    indices.append(i)
                    rows.append(values)
                    continue
            except InputError as error:
                fault = fault or str(error)
            scored[i] = ScoredSpectrum(spectrum, product, fault, model, unlisted=unlisted)

        for (product, unlisted, _, quantity), (model, indices, rows) in batches.items():
            absorbance, scores = score_with_gaps(np.array(rows, np.float64), quantity, model)
            with np.errstate(all="ignore"):
                stored = absorbance.astype("<f4")
            predictions, widening = scores.values.tolist(), scores.widening.tolist()
            unsure, outlier = scores.unsure.tolist(), scores.outlier.tolist()
            level, t2, q = scores.level.tolist(), scores.t2.tolist(), scores.q.tolist()
            usable = scores.usable.tolist()
            for n, (i, row) in enumerate(zip(indices, stored, strict=True)):
                scored[i] = ScoredSpectrum(
                    spectrum=spectra[i],
                    product=product,
                    fault="" if usable[n] else _why_unusable(row, spectra[i], model),
                    model=model,
                    absorbance=row,
                    values=predictions[n],
                    widening=widening[n],
                    unsure=unsure[n],
                    level=level[n],
                    t2=t2[n],
                    q=q[n],
                    outlier=outlier[n],
                    unlisted=unlisted,
                )
        return [scored[i] for i in range(len(spectra))]

    def _of_standard(self, scan: Spectrum, quantity: Quantity | None) -> ScoredSpectrum:
        """It is no product's or sample's, so any model that it fits may lend its axis."""
        scan, fault = replace(scan, product="", sample_id=""), scan.fault
        for candidate in self._models.values():
            if scan.values is None:
                break
            try:
                model, values = self._placed(scan.values, scan, quantity, candidate)
            except InputError as error:
                fault = fault or str(error)
                continue
            own, stored = (
                to_absorbance(measured(each), quantity or model.quantity)
                for each in (scan.values, values)
            )
            if np.isnan(stored[model.read_channels]).any():
                fault = fault or _why_unusable(stored, scan, model)
                continue
            axis = model.positions
            if scan.axis is not None:
                axis = in_unit_of(model.target, scan.axis, scan.axis_unit)
            scan = replace(scan, values=own, axis=axis)
            level = float(np.nanmean(stored))
            return ScoredSpectrum(scan, "", "", model, stored.astype("<f4"), level=level)
        return ScoredSpectrum(scan, "", fault)

    def _placed(
        self, values: Floats, spectrum: Spectrum, quantity: Quantity | None, model: Model
    ) -> tuple[Model, Floats]:
        """What it is stored under, and its values on that axis."""
        if self._axis and isinstance(model, Blank):
            return self._axis.take(spectrum, partial(self._on_axis, values, spectrum, quantity))
        return model, self._on_axis(values, spectrum, quantity, model)

    def _product(self, name: str) -> tuple[str, str]:
        """The listed product, and the name if that stands in for it.

        With no name at all, the default would be a guess, unless the model is the same anyway.
        """
        if name in self._models:
            return name, ""
        if self._default and name.casefold() not in self._listed and (name or self._one_model):
            return self._default, name
        return product_named(name, self._models), ""

    def _on_axis(
        self, values: Floats, spectrum: Spectrum, quantity: Quantity | None, model: Model
    ) -> Floats:
        """Raises InputError where the spectrum does not fit the model."""
        axis, unit = spectrum.axis, spectrum.axis_unit
        owner, channels = (model.target.owner, model.axis) if axis is None else ("its axis", axis)
        if len(values) != len(channels):
            raise InputError(
                f"the spectrum has {len(values)} channels, and {owner} {len(channels)}"
            )
        if axis is None:
            return values
        try:
            return align(values, axis, model.target, unit, quantity, resample=self._resample)
        except InputError as error:
            hint = "" if self._resample or model.numbered else " (`resample: true` interpolates)"
            raise InputError(f"{error}{hint}") from None


def _why_unusable(absorbance: Floats, spectrum: Spectrum, model: Model) -> str:
    if not (place := first_missing(absorbance, model)):
        return "the spectrum is flat"
    if spectrum.saturated:
        return f"the counts of the scan or of a reference are saturated, first at {place}"
    return f"the spectrum holds values that are not finite, or absurdly large, first at {place}"
