"""The samples that both instruments have measured, and whether they really are the same ones."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist, pdist

from nirstream.calibration.folds import assign_folds
from nirstream.calibration.screening import FEWEST_SPECTRA, usable
from nirstream.calibration.transfer.conversion import bridge, narrow_part
from nirstream.formats.table import Table
from nirstream.formats.tables.record import some
from nirstream.formats.tables.replicates import without_scan_number
from nirstream.model.alignment import in_unit_of
from nirstream.model.arrays import Bools, Floats, Ints
from nirstream.model.axis import describe_axis
from nirstream.model.model import Model
from nirstream.model.pretreatment import Pretreatment, Ranges
from nirstream.model.quantity import Quantity, to_absorbance
from nirstream.model.record import require
from nirstream.monitor.lab.sample_ids import sample_key

MAX_SHARED = 2000

# Ids are mixed up if another pairing leaves this share of their squared differences, or less.
_MIXED_UP = 0.35

# The least correlation between what tells the samples apart on one instrument and on the other.
_ALIKE = 0.3

# A pair that differs this many times as much as the others is a bad scan.
_WILD = 8.0


class Instrument(NamedTuple):
    """The new one. `positions` is its `axis` in the model's unit, and `ranges` what can be used."""

    axis: Floats
    axis_unit: str
    quantity: Quantity
    positions: Floats
    ranges: Ranges


@dataclass(frozen=True, eq=False)
class Shared:
    """A row for each scan on the `new` instrument, beside the mean of its sample on the `old` one.

    Both are absorbance. `samples` numbers each row's sample, and `notes` are for the user.
    """

    instrument: Instrument
    old: Floats
    new: Floats
    samples: Ints
    notes: tuple[str, ...]

    @cached_property
    def folds(self) -> Ints:
        return assign_folds(self.samples, np.zeros(len(self.samples)), seed=0)


def match(model: Model, before: Table, after: Table) -> Shared:
    """By id. `before` is on the model's axis. Raises InputError unless they are fit to use."""
    instrument = _instrument(model, after)
    old = to_absorbance(before.spectra, before.quantity or model.quantity)
    new = to_absorbance(after.spectra, instrument.quantity)
    sound = usable(old, model.positions, model.ranges), usable(new, after.axis, instrument.ranges)
    notes = [
        f"{table.source}: flat or incomplete spectra are left out: {some(_ids(table, ~fine))}"
        for table, fine in zip((before, after), sound, strict=True)
        if not fine.all()
    ]
    pairs = _pairs(before, after, *sound, notes)
    old_means = np.array([old[rows].mean(axis=0) for rows, _ in pairs])
    new_means = np.array([new[rows].mean(axis=0) for _, rows in pairs])
    names = [after.ids[rows[0]] for _, rows in pairs]
    _check_direction(model, instrument, old_means, new_means)
    wild = _find_wild(model, instrument, old_means, new_means, names)
    if wild.any():
        odd = some(name for name, is_wild in zip(names, wild, strict=True) if is_wild)
        notes.append(f"samples whose scans differ far more than the others' are left out: {odd}")
    kept = np.flatnonzero(~wild)
    require(
        len(kept) >= FEWEST_SPECTRA, f"under {FEWEST_SPECTRA} samples are left: {'; '.join(notes)}"
    )

    # Scans of one sample must be held out together, or the error would be flattered.
    stems = np.unique([without_scan_number(names[pair]) for pair in kept], return_inverse=True)[1]
    samples = stems if stems.max() + 1 >= FEWEST_SPECTRA else np.arange(len(kept))
    scans = [len(pairs[pair][1]) for pair in kept]
    return Shared(
        instrument,
        old_means[kept].repeat(scans, axis=0),
        new[np.concatenate([pairs[pair][1] for pair in kept])],
        samples.repeat(scans),
        tuple(notes),
    )


def _instrument(model: Model, table: Table) -> Instrument:
    axis, positions = table.axis, in_unit_of(model.target, table.axis, table.axis_unit)
    unit = table.axis_unit or (model.axis_unit if positions is axis else "")
    resampling, reached = bridge(model.positions, positions)
    read = np.zeros(len(model.axis))
    read[Pretreatment(ranges=model.ranges).channels(model.positions)] = 1
    common = np.flatnonzero(reached & (resampling(read) > 0.5))
    require(
        len(common) >= 2,
        f"{table.source} has {describe_axis(axis)}, which the model's "
        f"{describe_axis(model.positions)} do not overlap",
    )
    runs = np.split(axis[common], np.flatnonzero(np.diff(common) > 1) + 1)
    ranges = tuple((float(run.min()), float(run.max())) for run in runs)
    whole = len(common) == len(axis)
    return Instrument(
        axis, unit, table.quantity or model.quantity, positions, () if whole else ranges
    )


def _pairs(
    before: Table, after: Table, old_fine: Bools, new_fine: Bools, notes: list[str]
) -> list[tuple[list[int], list[int]]]:
    """Each shared sample's rows in the two tables."""
    if before.numbered or after.numbered:
        require(
            before.numbered and after.numbered and len(before) == len(after),
            f"{(before if before.numbered else after).source} has no ids to match the samples by. "
            "Name their column with --id-column",
        )
        notes.append("the tables have no ids, so their rows are matched in order")

    def by(name: Callable[[str], str]) -> list[tuple[list[int], list[int]]]:
        rows: dict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, (table, fine) in enumerate(((before, old_fine), (after, new_fine))):
            for row in np.flatnonzero(fine).tolist():
                rows[sample_key(name(table.ids[row]))][side].append(row)
        return [pair for key, pair in rows.items() if key and all(pair)]

    pairs = max(by(str), by(without_scan_number), key=len)
    require(
        len(pairs) >= FEWEST_SPECTRA,
        f"{len(pairs)} samples have a usable spectrum in both tables, and a transfer needs "
        f"{FEWEST_SPECTRA}, or better 10. Rows are matched by id: {before.source} has "
        f"{some(before.ids, 4)}, and {after.source} has {some(after.ids, 4)}",
    )
    require(
        sum(len(rows) for _, rows in pairs) <= MAX_SHARED,
        f"a transfer takes at most {MAX_SHARED:,} scans. Choose some with --rows or `select`",
    )
    for side, (table, fine) in enumerate(((before, old_fine), (after, new_fine))):
        lonely = fine.copy()
        lonely[np.concatenate([pair[side] for pair in pairs])] = False
        if lonely.any():
            named = some(filter(None, _ids(table, lonely)))
            notes.append(f"only in {table.source}, and left out: {named or 'rows without an id'}")
    return pairs


def _ids(table: Table, rows: Bools) -> list[str]:
    return list(dict.fromkeys(table.ids[row] for row in np.flatnonzero(rows).tolist()))


def _check_direction(model: Model, instrument: Instrument, old: Floats, new: Floats) -> None:
    resampling, reached = bridge(instrument.positions, model.positions)
    if reached.all():
        strange = [model.score(x, "absorbance").outlier.mean() for x in (old, resampling(new))]
        require(
            strange[0] <= 0.5 or strange[1] > 0.5,
            "the model knows the spectra of --to, and not those of --from. --from must be the "
            "instrument that it was made for: are the two the wrong way round?",
        )


def _find_wild(
    model: Model, instrument: Instrument, old: Floats, new: Floats, names: Sequence[str]
) -> Bools:
    """Which pairs hold a bad scan. Raises InputError where they are not pairs at all."""
    snv = Pretreatment(ranges=instrument.ranges, scatter="snv")
    resampled = bridge(model.positions, instrument.positions)[0](old)
    shapes = [snv.apply(spectra, instrument.axis) for spectra in (resampled, new)]
    first, second = (_traits(each) for each in shapes)
    require(
        np.vdot(*(np.median(each, axis=0) for each in shapes)) > 0 or np.vdot(first, second) > 0,
        "the spectra of --to are upside down beside those of --from. If only one table holds "
        "reflectance, say which with --quantity and --to-quantity",
    )
    require(
        first.any() and second.any(),
        "the shared samples all have the same spectrum. They must differ, as the product does",
    )
    second -= np.median(second - first, axis=0)
    squares = cdist(first, second, "sqeuclidean")
    mixed = [
        f"{names[row]} of --from looks like {names[to]} of --to" for row, to in _mixed(squares)
    ]
    require(not mixed, f"the ids seem mixed up: {some(mixed, 4, width=None)}")
    # An unusual sample may differ more, but not by more than it is unusual on both instruments.
    unusual = np.minimum(*(np.square(each).sum(axis=1) for each in (first, second)))
    given = squares.diagonal()
    wild = given > np.maximum(_WILD**2 * max(float(np.median(given)), 1e-3), unusual)
    first, second = (each[~wild] - each[~wild].mean(axis=0) for each in (first, second))
    require(
        np.vdot(first, second) > _ALIKE * np.linalg.norm(first) * np.linalg.norm(second),
        "rows with the same id do not look like the same samples: what sets one apart in --from "
        "does not in --to. Check the ids, and that the samples differ by more than the noise",
    )
    return np.asarray(wild)


def _mixed(squares: Floats) -> list[tuple[int, int]]:
    """The rows that would fit far better if they exchanged partners, with those partners."""
    rows, partners = linear_sum_assignment(squares)
    best, given = squares[rows, partners], squares.diagonal()
    exchanges = connected_components(coo_array((rows + 1, (rows, partners))))[1]
    # Samples that are alike anyway may be exchanged without harm.
    clear = np.bincount(exchanges, np.maximum(best, np.median(best)) - _MIXED_UP * given) < 0
    return [(row, partners[row]) for row in rows[clear[exchanges] & (rows != partners)].tolist()]


def _traits(shapes: Floats) -> Floats:
    """What sets each sample apart, at a usual length of 1. Noisy channels count for less."""
    deviations = shapes - shapes.mean(axis=0)
    noise = np.median(np.abs(np.gradient(np.gradient(deviations, axis=1), axis=1)), axis=0)
    traits = narrow_part(deviations / np.maximum(noise / (3 * np.median(noise) + 1e-12), 1))
    # Distances between samples, unlike those from their mean, are safe from one wild scan.
    usual = np.median(pdist(traits)) / np.sqrt(2)
    return np.asarray(traits / usual if usual > 1e-9 else 0 * traits)
