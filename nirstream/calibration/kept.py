"""The data and the options that stay with a model, so that it can be fitted again.

`calibrate(kept_data(model), fit_options(model))` makes the first fit's model anew.
"""

import numpy as np
from msgspec.structs import asdict

from nirstream.calibration.batches import Batches
from nirstream.calibration.inputs import CalibrationSet, FitOptions
from nirstream.model.model import Model
from nirstream.model.provenance import FitSettings, KeptData


def keep(data: CalibrationSet, model: Model) -> KeptData:
    """As absorbance on this model's axis."""
    with np.errstate(over="ignore"):
        absorbance = data.absorbance_on(model.positions).astype("<f4")
    return KeptData(
        ids=data.ids,
        groups=data.groups,
        batch_column=data.batches.column if data.batches else "",
        batches=tuple(data.batches.numbers.tolist()) if data.batches else None,
        paired=data.paired,
        references=tuple(
            (name, tuple(None if np.isnan(value) else float(value) for value in values))
            for name, values in data.references.items()
        ),
        absorbance=absorbance.tobytes(),
    )


def kept_data(model: Model) -> CalibrationSet | None:
    """As absorbance on the model's axis. None if the model came without its data."""
    if not (kept := model.provenance.kept):
        return None
    spectra = np.frombuffer(kept.absorbance, "<f4").reshape(len(kept.ids), len(model.axis))
    return CalibrationSet(
        ids=kept.ids,
        axis=model.positions,
        spectra=spectra.astype(np.float64),
        references={name: np.array(values, np.float64) for name, values in kept.references},
        groups=kept.groups,
        axis_unit=model.axis_unit,
        units={analyte.name: analyte.unit for analyte in model.analytes},
        source=model.provenance.data,
        batches=Batches(kept.batch_column, np.array(kept.batches)) if kept.batches else None,
        paired=kept.paired,
    )


def settings_of(options: FitOptions) -> FitSettings:
    return FitSettings(**{name: getattr(options, name) for name in FitSettings.__struct_fields__})


def fit_options(model: Model, jobs: int = 1) -> FitOptions:
    """The first fit's, with no other method beside it."""
    return FitOptions(**asdict(model.fit_settings), jobs=jobs, compare=False)
