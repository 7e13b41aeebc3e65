"""From a model and the shared samples to a model for the new instrument, and the verdict on it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from nirstream.calibration.inputs import CalibrationSet
from nirstream.calibration.kept import kept_data
from nirstream.calibration.provenance import stamp
from nirstream.calibration.samples import count_samples
from nirstream.calibration.screening import fit_screening
from nirstream.calibration.stand_ins import like_calibration
from nirstream.calibration.transfer.imitation import imitate
from nirstream.calibration.transfer.new_scans import NewScans
from nirstream.calibration.transfer.shared import Instrument, Shared
from nirstream.calibration.uncertainty import with_gap
from nirstream.calibration.validation.judge import find_fault, marked, range_spread
from nirstream.calibration.widening import fit_leverage
from nirstream.formats.tables.record import some
from nirstream.model.analyte import Analyte
from nirstream.model.arrays import Bools
from nirstream.model.axis import same_axis
from nirstream.model.figures import figure
from nirstream.model.fingerprints import recognise, take_fingerprints
from nirstream.model.model import Model
from nirstream.model.provenance import FitSettings
from nirstream.model.record import floats


@dataclass(frozen=True, eq=False)
class Transfer:
    """`gaps` has each analyte's RMS difference from the old model, on held-out shared samples.

    `faults` say why an analyte is no good, and `notes` what the user should know besides.
    """

    model: Model
    samples: int
    other_axis: bool
    gaps: Mapping[str, float]
    faults: Mapping[str, str]
    notes: tuple[str, ...]


def transfer(model: Model, shared: Shared, data: CalibrationSet | None = None) -> Transfer:
    """`data` are the calibration's, for a model that does not keep them."""
    instrument, count = shared.instrument, count_samples(shared.samples)
    data = data or kept_data(model)
    settings = _on_new_axis(model.fit_settings, model, instrument)
    # What only looks asked for, in a model with no record of its options, would cost accuracy.
    asked = settings if model.provenance.settings else FitSettings()
    analytes, gaps, faults = [], {}, {}
    with threadpool_limits(1, "blas"):
        spectra, real = like_calibration(model, data)
        new_scans = NewScans(model, shared)
        seen, folds = new_scans.of(spectra, drawn=not real)
        screening = fit_screening(
            seen,
            instrument.axis,
            np.arange(len(seen)),
            instrument.ranges,
            lenient=True,
            folds=folds,
        )
        # A shared sample that is held out must not come back as a row of the calibration.
        others = spectra[~recognise(spectra, take_fingerprints(shared.old))]
        for old in model.analytes:
            analyte, gaps[old.name] = imitate(model, old, others, shared, asked)
            analyte = replace(analyte, **with_gap(old, gaps[old.name], count)._asdict())
            leverage, _ = fit_leverage(analyte, seen, instrument.axis, folds)
            analytes.append(replace(analyte, leverage=leverage))
            if fault := find_fault(analyte.error, _spread(old, data)):
                faults[old.name] = fault

    moved = Model(
        axis=floats(instrument.axis),
        axis_unit=instrument.axis_unit,
        quantity=instrument.quantity,
        analytes=tuple(analytes),
        screening=screening,
    )
    told = tuple(
        f"{name}: differs from its parent by {figure(gap)} on {count} held-out shared samples"
        for name, gap in gaps.items()
    )
    origin = replace(
        stamp(moved, "transferred", new_scans.of_data(data) if data else None, told),
        parent=model.id,
        no_good=model.provenance.no_good,
        fingerprints=take_fingerprints(shared.new),
        settings=settings,
    )
    return Transfer(
        model=marked(replace(moved, provenance=origin), faults),
        samples=count,
        other_axis=not same_axis(moved.positions, model.positions),
        gaps=gaps,
        faults=faults,
        notes=(*shared.notes, *_cautions(model, new_scans.strange)),
    )


def _spread(analyte: Analyte, data: CalibrationSet | None) -> float:
    values = data.references.get(analyte.name) if data else None
    return max(range_spread(analyte), 0.0 if values is None else float(np.nanstd(values)))


def _cautions(model: Model, strange: Bools) -> Iterator[str]:
    if strange.mean() > 0.5:
        yield (
            "most shared samples are outliers to the old model, so the new one will flag their "
            "like too. Check that --from is the instrument that the model was made for"
        )
    if no_good := model.provenance.no_good:
        yield f"the old model is no good for {some(no_good)}, and so is the new one"
    if unchecked := [analyte.name for analyte in model.analytes if analyte.unchecked]:
        yield f"nothing has checked {some(unchecked)} since the old instrument last changed"


def _on_new_axis(settings: FitSettings, model: Model, instrument: Instrument) -> FitSettings:
    """A fixed filter keeps its width along the axis."""
    if fixed := settings.pretreatment:
        if savgol := fixed.savgol:
            steps = [np.median(np.abs(np.diff(a))) for a in (model.positions, instrument.positions)]
            window = int(
                np.clip(round((savgol.window - 1) * steps[0] / steps[1]), savgol.order + 1, 200)
            )
            savgol = replace(savgol, window=max(window | 1, 3))
        fixed = replace(fixed, ranges=instrument.ranges, reference=(), savgol=savgol)
    return replace(settings, pretreatment=fixed, ranges=instrument.ranges)
