"""Lab values, sample events and state signals from the bytes of a message."""

from typing import Any

import simdjson

from nirstream.errors import InputError
from nirstream.formats.payloads import fields
from nirstream.formats.payloads.dialect import LabFields, PayloadSettings
from nirstream.formats.payloads.spectrum_decoder import belt
from nirstream.formats.times import Chooser, parse_time
from nirstream.model.model import MAX_ANALYTES
from nirstream.monitor.commands import MAX_VALUE, LabSample, SetState, TakeSample

_MAX_BYTES = 100_000
_JUST_NOW_S = 600


def decode_lab(payload: bytes, settings: PayloadSettings) -> LabSample:
    document, names = _object(payload), settings.lab_fields
    values = _field(document, names.values)
    if not isinstance(values, dict) or not 1 <= len(values) <= MAX_ANALYTES:
        raise InputError(
            f'{names.values} must hold 1 to {MAX_ANALYTES} analytes, as {{"fat": 22.5}}'
        )
    for analyte, value in values.items():
        fields.text(analyte, "an analyte's name")
        if value is not None and not (type(value) in (int, float) and abs(value) < MAX_VALUE):
            raise InputError(f"{analyte!r} must be a number, or null to withdraw it")
    revision = _field(document, names.revision)
    return LabSample(
        {analyte: None if value is None else float(value) for analyte, value in values.items()},
        *_identity(document, names, settings),
        None if revision is None else fields.count(revision, "revision"),
    )


def decode_sample(
    payload: bytes, settings: PayloadSettings, arrival: float, delayed: bool
) -> TakeSample:
    def just_now(*times: float) -> float | None:
        return next((time for time in times if abs(time - arrival) < _JUST_NOW_S), None)

    sample_id, time = _identity(_object(payload), settings.lab_fields, settings, just_now)
    if time is None and delayed:
        raise InputError("the sample event has no time and was delayed, so its time is unknown")
    return TakeSample(sample_id, time, by="mqtt", source="mqtt")


def decode_state(payload: bytes, settings: PayloadSettings) -> tuple[SetState, dict[str, str]]:
    """The signals that could be read, and by name the faults of those that could not.

    A bad belt signal must not lose the product change beside it. A fault of the whole message
    has no name.
    """
    signals: dict[str, Any] = {}
    faults = {}
    try:
        document = {key.lower(): value for key, value in _object(payload).items()}
    except InputError as error:
        document, faults = {}, {"": str(error)}
    for name, read in ("belt", belt), ("product", fields.text), ("maintenance", _switch):
        try:
            if document.get(name) is not None:
                signals[name] = read(document[name], name)
        except InputError as error:
            faults[name] = str(error)
    if not (signals or faults):
        faults[""] = "the message has none of belt, product and maintenance"
    return SetState(**signals, by="mqtt", source="mqtt"), faults


def _switch(value: object, field: str) -> bool:
    if value not in (True, False):
        raise InputError(f"{field} must be true or false")
    return bool(value)


def _object(payload: bytes) -> dict[str, Any]:
    fields.check_size(payload, _MAX_BYTES)
    document = fields.parse(payload)
    if not isinstance(document, simdjson.Object):
        raise InputError("the message must be a JSON object")
    return document.as_dict()


def _field(document: dict[str, Any], name: str | None) -> Any:
    return fields.find(document, fields.path_of(name))


def _identity(
    document: dict[str, Any],
    names: LabFields,
    settings: PayloadSettings,
    choose: Chooser | None = None,
) -> tuple[str, float | None]:
    sample_id, time = _field(document, names.sample_id), _field(document, names.time)
    return (
        "" if sample_id is None else fields.text(sample_id, "sample_id"),
        None
        if time is None
        else parse_time(time, settings.time_zone, settings.ticks_per_second, choose),
    )
