"""Stamping a new model with where it came from."""

from datetime import UTC, datetime

from msgspec.structs import replace

from nirstream import __version__
from nirstream.calibration.inputs import CalibrationSet, FitOptions
from nirstream.calibration.kept import fit_options, keep, settings_of
from nirstream.calibration.validation.fingerprints import take_fingerprints
from nirstream.model.arrays import Floats
from nirstream.model.model import Model
from nirstream.model.provenance import Provenance


def stamp(
    model: Model, method: str, data: CalibrationSet | None, notes: tuple[str, ...] = ()
) -> Provenance:
    """For this new model, which keeps the `data`."""
    return Provenance(
        method=method,
        created=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        software=f"nirstream {__version__}",
        data=data.source if data else "",
        data_sha256=data.sha256() if data else "",
        samples=len(data.ids) if data else 0,
        notes=notes,
        kept=keep(data, model) if data else None,
    )


def stamp_fit(
    model: Model, options: FitOptions, data: CalibrationSet, notes: tuple[str, ...]
) -> Provenance:
    return replace(
        stamp(model, options.method, data, notes),
        fingerprints=take_fingerprints(data.absorbance_on(model.positions)),
        settings=settings_of(options),
    )


def stamp_repair(
    parent: Model, original: CalibrationSet | None, pairs: Floats, notes: tuple[str, ...]
) -> Provenance:
    """A repair has seen all that its parent has, and the mean spectra of its `pairs`."""
    before, now = parent.provenance, stamp(parent, "recalibrated", original, notes)
    seen = [*before.fingerprints, *take_fingerprints(pairs)]
    if original:
        seen += take_fingerprints(original.absorbance_on(parent.positions))
    return replace(
        now,
        data=now.data or before.data,
        data_sha256=now.data_sha256 or before.data_sha256,
        samples=(now.samples or before.samples) + len(pairs),
        parent=parent.id,
        no_good=before.no_good,
        fingerprints=tuple(dict.fromkeys(seen)),
        settings=settings_of(fit_options(parent)),
    )
