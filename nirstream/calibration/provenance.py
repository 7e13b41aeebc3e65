"""Stamping a new model with where it came from."""

from datetime import UTC, datetime

from msgspec.structs import replace

from nirstream import __version__
from nirstream.calibration.inputs import CalibrationSet
from nirstream.calibration.validation.fingerprints import take_fingerprints
from nirstream.model.arrays import Floats
from nirstream.model.model import Model, Provenance


def stamp(method: str, data: CalibrationSet | None, notes: tuple[str, ...] = ()) -> Provenance:
    return Provenance(
        method=method,
        created=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        software=f"nirstream {__version__}",
        data=data.source if data else "",
        data_sha256=data.sha256() if data else "",
        samples=len(data.ids) if data else 0,
        notes=notes,
    )


def stamp_fit(method: str, data: CalibrationSet, notes: tuple[str, ...]) -> Provenance:
    fingerprints = take_fingerprints(data.absorbance_on(data.axis))
    return replace(stamp(method, data, notes), fingerprints=fingerprints)


def stamp_repair(
    parent: Model, original: CalibrationSet | None, pairs: Floats, notes: tuple[str, ...]
) -> Provenance:
    """A repair has seen all that its parent has, and the mean spectra of its `pairs`."""
    before, now = parent.provenance, stamp("recalibrated", original, notes)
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
    )
