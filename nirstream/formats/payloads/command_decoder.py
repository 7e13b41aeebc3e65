"""Lab values, sample events and state signals from the bytes of a message."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import simdjson

from nirstream.errors import InputError
from nirstream.formats.payloads import fields
from nirstream.formats.payloads.dialect import LabFields, PayloadSettings, SampleFields, StateFields
from nirstream.formats.times import Chooser, parse_day, parse_time
from nirstream.model.model import MAX_ANALYTES
from nirstream.monitor.commands import MAX_VALUE, LabSample, SetState, TakeSample

_MAX_BYTES = 100_000
_JUST_NOW_S = 600
_SWITCH = dict.fromkeys(["true", "1", "on", "yes"], True) | dict.fromkeys(
    ["false", "0", "off", "no"], False
)
_MAX_BARE_BYTES = 1000
_BARE = re.compile(rb'\s*"?([^"{}\[\]\x00-\x1f]+?)"?\s*')


class _Sampling(NamedTuple):
    sample_id: str
    time: float | None
    precision_s: float
    end: float | None


def decode_lab(payload: bytes, settings: PayloadSettings) -> LabSample:
    document, names = _object(payload), settings.lab_fields
    values: dict[str, float | None] = {}
    units = {}
    for given, value, unit in _results(document, names):
        analyte = fields.text(given, "an analyte's name")
        if value is not None and not (type(value) in (int, float) and abs(value) < MAX_VALUE):
            raise InputError(f"{analyte!r} must be a number, or null to withdraw it")
        if values.setdefault(analyte, None if value is None else float(value)) != value:
            raise InputError(f"{analyte!r} is given twice, with different values")
        if unit is not None:
            units[analyte] = fields.text(unit, "unit")
    if not 1 <= len(values) <= MAX_ANALYTES:
        where = names.values if isinstance(names.values, str) else "the message"
        raise InputError(f'{where} must hold 1 to {MAX_ANALYTES} analytes, as {{"fat": 22.5}}')
    revision = _field(document, names.revision)
    return LabSample(
        values,
        revision=None if revision is None else fields.count(revision, "revision"),
        units=units,
        **_sampling(document, names, settings)._asdict(),
    )


def decode_sample(
    payload: bytes, settings: PayloadSettings, arrival: float, delayed: bool
) -> TakeSample:
    def just_now(*times: float) -> float | None:
        return next((time for time in times if abs(time - arrival) < _JUST_NOW_S), None)

    names = settings.sample_fields or settings.lab_fields
    sample_id, time, precision_s, end = _sampling(_object(payload), names, settings, just_now)
    if precision_s:
        raise InputError("a sample event needs the time of day, not just a date")
    if time is None and delayed:
        raise InputError("the sample event has no time and was delayed, so its time is unknown")
    return TakeSample(sample_id, time, end, by="mqtt", source="mqtt")


def decode_state(payload: bytes, settings: PayloadSettings) -> tuple[SetState, dict[str, str]]:
    """The signals that could be read, and by name the faults of those that could not.

    A bad belt signal must not lose the product change beside it. A fault of the whole message
    has no name, and so has that of a bare value, which could have meant anything. An empty
    message only clears what the broker has retained.
    """
    readers: dict[str, Callable[[object, str], object]]
    readers = {
        "belt": fields.belt,
        "product": fields.text,
        "maintenance": _switch,
        "batch": fields.batch,
        "standard": fields.standard,
    }
    signals: dict[str, Any] = {}
    bare = _BARE.fullmatch(payload) if len(payload) <= _MAX_BARE_BYTES else None
    try:
        names, faults = settings.state_fields, {}
        given = {names.bare: bare[1].decode(errors="replace")} if bare else _signals(payload, names)
    except InputError as error:
        given, faults = {}, {"": str(error)}
    for name, value in given.items():
        try:
            signals[name] = readers[name](value, name)
        except InputError as error:
            faults["" if bare else name] = str(error)
    return SetState(**signals, by="mqtt", source="mqtt"), faults


def _signals(payload: bytes, names: StateFields) -> dict[str, object]:
    if not payload:
        return {}
    fields.check_size(payload, _MAX_BYTES)
    document = _object(payload)
    any_case = {key.lower(): value for key, value in document.items()} | document
    paths = names.model_dump(exclude={"bare"})
    found = {name: _field(any_case, path) for name, path in paths.items()}
    if all(value is None for value in found.values()):
        raise InputError(f"the message has none of {', '.join(filter(None, paths.values()))}")
    return {name: value for name, value in found.items() if value is not None}


def _switch(value: object, field: str) -> bool:
    if (on := _SWITCH.get(str(value).strip().lower())) is None:
        raise InputError(f"{field} must be true or false")
    return on


def _object(payload: bytes) -> dict[str, Any]:
    fields.check_size(payload, _MAX_BYTES)
    document = fields.parse(payload)
    if not isinstance(document, simdjson.Object):
        raise InputError("the message must be a JSON object")
    return document.as_dict()


def _field(document: object, name: str | None) -> Any:
    return fields.find(document, fields.path_of(name))


def _results(document: dict[str, Any], names: LabFields) -> Iterator[tuple[Any, Any, Any]]:
    """Each analyte with its value and unit. Only an object by analyte can withdraw a value."""
    if isinstance(names.values, dict):
        found = ((analyte, _field(document, path)) for analyte, path in names.values.items())
        yield from ((analyte, value, None) for analyte, value in found if value is not None)
    elif isinstance(values := _field(document, names.values), dict):
        yield from ((analyte, value, None) for analyte, value in values.items())
    else:  # without a list, the message may itself be one result
        for result in values if isinstance(values, list) else [document]:
            if (value := _field(result, names.value)) is not None:
                yield _field(result, names.analyte), value, _field(result, names.unit)


def _sampling(
    document: dict[str, Any],
    names: SampleFields,
    settings: PayloadSettings,
    choose: Chooser | None = None,
) -> _Sampling:
    def time(value: object) -> float | None:
        zone, ticks = settings.time_zone, settings.ticks_per_second
        return None if value is None else parse_time(value, zone, ticks, choose)

    given, end = _field(document, names.sample_id), _field(document, names.end)
    sample_id = "" if given is None else fields.text(given, "sample_id")
    start = None if end is None else _field(document, names.start)
    if start is None:
        start = _field(document, names.time)
    if day := parse_day(start, settings.time_zone):
        return _Sampling(sample_id, *day, time(end))
    return _Sampling(sample_id, time(start), 0.0, time(end))
