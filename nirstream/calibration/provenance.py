"""Stamping a new model with where it came from."""

import time

import numpy as np
from msgspec.structs import replace

from nirstream.calibration.inputs import CalibrationSet, FitOptions
from nirstream.calibration.kept import keep, settings_of
from nirstream.calibration.samples import number_samples
from nirstream.model.arrays import Floats
from nirstream.model.fingerprints import take_fingerprints
from nirstream.model.model import Model
from nirstream.model.provenance import Provenance, made_at


def stamp(
    model: Model, method: str, data: CalibrationSet | None, notes: tuple[str, ...] = ()
) -> Provenance:
    """For this new model, which keeps the `data`."""
    origin = Provenance(
        method=method,
        data=data.source if data else "",
        data_sha256=data.sha256() if data else "",
        samples=len(data.ids) if data else 0,
        notes=notes,
        kept=keep(data, model) if data else None,
    )
    return made_at(origin, time.time())


def stamp_fit(
    model: Model, options: FitOptions, data: CalibrationSet, notes: tuple[str, ...]
) -> Provenance:
    return replace(
        stamp(model, options.method, data, notes),
        fingerprints=take_fingerprints(_with_means(data, model)),
        settings=settings_of(options),
    )


def stamp_repair(
    parent: Model,
    original: CalibrationSet | None,
    grown: CalibrationSet | None,
    pairs: Floats,
    notes: tuple[str, ...],
) -> Provenance:
    """A repair has seen all that its parent has, and the mean spectra of its `pairs`.

    It keeps the data `grown` from the `original`, and goes on naming their table.
    """
    before, now = parent.provenance, stamp(parent, "recalibrated", grown, notes)
    seen = [*before.fingerprints, *take_fingerprints(pairs)]
    digest = before.data_sha256
    if original and not (before.kept and original.source == before.data):
        seen += take_fingerprints(original.absorbance_on(parent.positions))
        digest = original.sha256()
    return replace(
        now,
        data=now.data or before.data,
        data_sha256=digest,
        samples=now.samples or before.samples,
        parent=parent.id,
        no_good=before.no_good,
        fingerprints=tuple(dict.fromkeys(seen)),
        settings=parent.fit_settings,
    )


def _with_means(data: CalibrationSet, model: Model) -> Floats:
    """Its absorbance, and the mean of each sample with several scans, which is no news either."""
    spectra = data.absorbance_on(model.positions)
    samples = number_samples(data.spectra, data.ids, data.groups)
    scans = np.bincount(samples)
    sums = np.zeros((len(scans), spectra.shape[1]))
    np.add.at(sums, samples, spectra)
    return np.vstack([spectra, sums[scans > 1] / scans[scans > 1, None]])
