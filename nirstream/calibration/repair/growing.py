"""Adding a line's pairs to a calibration's data, each sample once.

A pair may be there already: as a row that an earlier repair added, or in a table that was exported
from the line. The first kind follows the line's corrections. The second is the user's, and stands.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nirstream.calibration.batches import Batches
from nirstream.calibration.inputs import CalibrationSet
from nirstream.calibration.samples import number_samples
from nirstream.model.arrays import Bools, Floats, Ints
from nirstream.model.fingerprints import identify, recognise, take_fingerprints
from nirstream.model.model import Model
from nirstream.model.provenance import PairOrigin


class LinePairs(NamedTuple):
    """The mean absorbance (n, channels) of each one's sound scans, and `lab` (n, analytes)."""

    origins: Sequence[PairOrigin]
    spectra: Floats
    lab: Floats


class Growth:
    """`known` (n,) tells the pairs that the `original` data have."""

    def __init__(self, model: Model, original: CalibrationSet, pairs: LinePairs) -> None:
        self._model, self._pairs = model, pairs
        self._stored = np.reshape([each.mean for each in pairs.origins], pairs.spectra.shape)
        self._data = data = self._corrected(_as_model_has_it(original, model))
        self._samples = number_samples(data.spectra, data.ids, data.groups)
        self._twins = self._find_twins()
        self.known: Bools = self._twins >= 0

    def with_pairs(self, added: Bools, without: Bools | None = None) -> CalibrationSet:
        """The data with these pairs too, and with no row of the samples of those."""
        without = np.zeros_like(added) if without is None else without
        data = _rows(self._data, ~np.isin(self._samples, self._twins[without]))
        new, (origins, spectra, lab) = np.flatnonzero(added & ~self.known & ~without), self._pairs
        batches = data.batches
        if batches:
            latest = np.full(len(new), batches.numbers.max(initial=-1) + 1)
            batches = Batches(batches.column, np.r_[batches.numbers, latest])
        return replace(
            data,
            ids=(*data.ids, *(origins[row].id for row in new.tolist())),
            spectra=np.vstack([data.spectra, spectra[new]]),
            references={
                name: np.r_[values, lab[new, column]]
                for column, (name, values) in enumerate(data.references.items())
            },
            groups=data.groups and (*data.groups, *[""] * len(new)),
            batches=batches,
            paired=data.paired + len(new),
        )

    def _corrected(self, data: CalibrationSet) -> CalibrationSet:
        """With the lab's present values. A sample that was withdrawn or retimed loses its row."""
        by_id = {origin.id: row for row, origin in enumerate(self._pairs.origins)}
        unmoved = recognise(self._stored, self._model.provenance.fingerprints)
        values = np.column_stack(list(data.references.values()))
        for row in range(len(data.ids) - data.paired, len(data.ids)):
            if (pair := by_id.get(data.ids[row])) is not None:
                values[row] = self._pairs.lab[pair] if unmoved[pair] else np.nan
        stays = np.asarray(np.isfinite(values).any(axis=1))
        stays[: len(data.ids) - data.paired] = True
        return _rows(
            replace(data, references=dict(zip(data.references, values.T, strict=True))), stays
        )

    def _find_twins(self) -> Ints:
        """Each pair's sample in the data, or -1: by its id, or by its spectrum."""
        data, samples, (origins, spectra, lab) = self._data, self._samples, self._pairs
        numbers = np.unique(samples)
        means = np.array([data.spectra[samples == number].mean(axis=0) for number in numbers])
        finite = np.isfinite(means).all(axis=1)
        prints, numbers = take_fingerprints(means[finite]), np.r_[numbers[finite], -1]
        twins = np.maximum(*(numbers[identify(x, prints)] for x in (self._stored, spectra)))
        values, rows = np.column_stack(list(data.references.values())), dict[str, int]()
        for names in (data.groups or (), data.ids):
            rows |= {name.casefold(): row for row, name in enumerate(names) if name}
        for pair, origin in enumerate(origins):
            named = rows.get(origin.sample_id.casefold())
            # Labs use their ids again, so a table's counts only along with a value.
            if named is not None and (values[named] == lab[pair]).any():
                twins[pair] = samples[named]
            elif origin.id in rows:
                twins[pair] = samples[rows[origin.id]]
        return np.asarray(twins)


def with_kept_pairs(model: Model, table: CalibrationSet, kept: CalibrationSet) -> CalibrationSet:
    """Another table in place of the one in the `kept` data, whose pairs stay."""
    kept = _rows(_as_model_has_it(kept, model), np.arange(len(kept.ids))[::-1] < kept.paired)
    origins = [PairOrigin(id, mean) for id, mean in zip(kept.ids, kept.spectra, strict=True)]
    pairs = LinePairs(origins, kept.spectra, np.column_stack(list(kept.references.values())))
    return Growth(model, table, pairs).with_pairs(np.ones(len(origins), np.bool_))


def _as_model_has_it(data: CalibrationSet, model: Model) -> CalibrationSet:
    """As absorbance on its axis, with a column for each of its analytes."""
    named = {name.casefold(): values for name, values in data.references.items()}
    missing = np.full(len(data.ids), np.nan)
    return replace(
        data,
        axis=model.positions,
        spectra=data.absorbance_on(model.positions),
        quantity="absorbance",
        references={name: named.get(name.casefold(), missing) for name in model.names},
    )


def _rows(data: CalibrationSet, chosen: Bools) -> CalibrationSet:
    rows = np.flatnonzero(chosen).tolist()
    return replace(
        data,
        ids=tuple(data.ids[row] for row in rows),
        spectra=data.spectra[chosen],
        references={name: values[chosen] for name, values in data.references.items()},
        groups=data.groups and tuple(data.groups[row] for row in rows),
        batches=data.batches and Batches(data.batches.column, data.batches.numbers[chosen]),
        paired=int(chosen[len(chosen) - data.paired :].sum()),
    )
