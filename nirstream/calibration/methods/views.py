"""Spectra under several pretreatments, side by side on a thin grid of channels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.utils.extmath import randomized_svd

from nirstream.model.arrays import Floats, Ints
from nirstream.model.pretreatment import Pretreatment
from nirstream.model.record import floats
from nirstream.model.term import Projection, Term

# Each principal component is divided by this power of its spread, so the faint ones count a little.
_WHITENING = 0.4


def grid(channels: int) -> Ints:
    """Every sixth of this many channels, or about 80 of very many. A filter spans the gaps."""
    stride = max(min(channels // 16, 6), channels // 80, 1)
    return np.arange(stride // 2, channels, stride)


@dataclass(frozen=True, eq=False)
class Views:
    """Centred, and each pretreatment scaled alike, so that a row's mean square length is 1."""

    pretreatments: Sequence[Pretreatment]
    axis: Floats
    columns: Ints
    means: Floats | float = 0.0
    scales: Floats | float = 1.0

    @classmethod
    def learn(
        cls,
        pretreatments: Sequence[Pretreatment],
        spectra: Floats,
        axis: Floats,
        columns: Ints | None = None,
    ) -> Self:
        """On the `grid`, unless other `columns` of the pretreated spectra are given."""
        learnt = [each.learn(spectra, axis) for each in pretreatments]
        columns = grid(len(learnt[0].channels(axis))) if columns is None else columns
        views = cls(learnt, axis, columns)
        plain, count = views.features(spectra), len(learnt)
        sizes = np.sqrt(count * plain.var(axis=0).reshape(count, -1).sum(axis=1))
        scales = np.divide(1, sizes, out=np.zeros(count), where=sizes > 1e-12)
        return replace(views, means=plain.mean(axis=0), scales=scales.repeat(len(views.columns)))

    def features(self, spectra: Floats) -> Floats:
        """Absorbance spectra (n, channels) to (n, pretreatments x columns)."""
        parts = [each.apply(spectra, self.axis)[:, self.columns] for each in self.pretreatments]
        return np.asarray((np.hstack(parts) - self.means) * self.scales)

    def components(self, features: Floats, most: int) -> Floats:
        """Directions (features, k), in the scatter-corrected views if there are any.

        Along them these rows have a mean square length of 1.
        """
        corrected = np.repeat([p.scatter != "none" for p in self.pretreatments], len(self.columns))
        used = corrected if features[:, corrected].any() else np.ones_like(corrected)
        part = features[:, used]
        _, sizes, vectors = randomized_svd(part, min(most, *part.shape), random_state=0)
        real = sizes > 1e-6 * sizes[0]
        directions = np.zeros((len(used), real.sum()))
        directions[used] = vectors[real].T / sizes[real] ** _WHITENING
        return np.asarray(directions / np.sqrt(np.square(features @ directions).sum(1).mean()))

    def projection(self, coefs: Floats, intercept: float = 0.0) -> Projection:
        """That whose value is a spectrum's features . coefs + intercept."""
        plain = coefs * self.scales
        channels = tuple(self.pretreatments[0].channels(self.axis)[self.columns].tolist())
        parts = np.split(plain, len(self.pretreatments))
        terms = tuple(
            Term(pretreatment=pretreatment, channels=channels, coefficients=floats(part))
            for pretreatment, part in zip(self.pretreatments, parts, strict=True)
            if part.any()
        )
        return Projection(intercept=intercept - float(np.sum(self.means * plain)), terms=terms)
