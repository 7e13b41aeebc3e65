"""Stamping a new model with where it came from."""

from datetime import UTC, datetime

from nirstream import __version__
from nirstream.calibration.inputs import CalibrationSet
from nirstream.model.model import Provenance


def stamp(
    method: str, data: CalibrationSet | None, notes: tuple[str, ...] = (), parent: str = ""
) -> Provenance:
    return Provenance(
        method=method,
        created=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        software=f"nirstream {__version__}",
        data=data.source if data else "",
        data_sha256=data.sha256() if data else "",
        samples=len(data.ids) if data else 0,
        parent=parent,
        notes=notes,
    )
