"""The ids of a model and of its analytes' predictors. Plants store them, so the recipe is frozen.

An id is twelve hex digits of the SHA-256 of compact JSON. A record is written as an object with

1. the fields in `_FIRST_FIELDS`, in that order, and then
2. its other fields in alphabetical order, but only those that are not at their default.

So a field may be added to any record, with a default, and no id changes. A field's name and its
default are then fixed for good.
"""

from collections.abc import Collection, Sequence
from hashlib import sha256
from typing import Any

import msgspec
import numpy as np

from nirstream.model.analyte import Analyte, Curve
from nirstream.model.pretreatment import Pretreatment, SavitzkyGolay
from nirstream.model.record import Record, floats
from nirstream.model.screening import Screening
from nirstream.model.term import Term

# The layout of the first model files. Never edit it.
_FIRST_MODEL_FIELDS = "axis axis_unit quantity analytes screening"
_FIRST_FIELDS: dict[type[Record], str] = {
    Analyte: "name unit low high error error_samples interval intercept terms curve",
    Term: "pretreatment channels coefficients",
    Curve: "centre quadratic low high",
    Pretreatment: "ranges scatter reference detrend savgol",
    SavitzkyGolay: "window order derivative by_channel",
    Screening: "pretreatment centre loadings variances t2_limit q_limit residual_spread level "
    "level_spread envelope_low envelope_high roughness",
}

# The fields of an analyte that have no part in its number. Any other counts, so that a new field
# that is forgotten here costs a line its statistics, rather than lending it another's.
_BESIDE_THE_NUMBER = {"name", "low", "high", "error", "error_samples", "interval", "leverage"}
_BESIDE_THE_NUMBER |= {"changed_at", "unchecked"}


def model_id(model: Record) -> str:
    """Of all but the provenance: a list of the first fields' values, then any later by name."""
    first = _FIRST_MODEL_FIELDS.split()
    content = _written(model, first, without={"provenance"})
    values = [content.pop(name) for name in first]
    return _digest([*values, content] if content else values)


def predictor_id(axis: Sequence[float], analyte: Analyte) -> str:
    """Of the axis, and of the fields that decide the analyte's number."""
    content = _written(analyte, _first_fields(analyte), _BESIDE_THE_NUMBER)
    return _digest([floats(axis), _rounded(content)])


def _rounded(content: object) -> object:
    """To single precision, so that the same fit on another computer sheds no alarm."""
    if isinstance(content, dict):
        return {name: _rounded(value) for name, value in content.items()}
    if isinstance(content, list):
        return list(map(_rounded, content))
    if isinstance(content, float) or (
        isinstance(content, tuple) and content and isinstance(content[0], float)
    ):
        with np.errstate(over="ignore"):
            return np.array(content, np.float32).tolist()
    return content


def _digest(content: object) -> str:
    return sha256(msgspec.json.encode(content)).hexdigest()[:12]


def _first_fields(record: Record) -> list[str]:
    return next((n.split() for kind, n in _FIRST_FIELDS.items() if isinstance(record, kind)), [])


def _written(record: Record, first: list[str], without: Collection[str] = ()) -> dict[str, Any]:
    fields = {field.name: field for field in msgspec.structs.fields(record)}
    later = sorted(
        name
        for name, field in fields.items()
        if name not in first and getattr(record, name) != field.default
    )
    return {
        name: _plain(getattr(record, name), fields[name].type)
        for name in (*first, *later)
        if name not in without
    }


def _plain(value: object, declared: Any) -> object:
    if isinstance(value, Record):
        return _written(value, _first_fields(value))
    if isinstance(value, tuple | list) and value and isinstance(value[0], Record):
        return [_written(each, _first_fields(each)) for each in value]
    # As in a file, where 1 and 1.0 are one value: a model keeps its id when it is saved.
    return msgspec.convert(value, declared)
