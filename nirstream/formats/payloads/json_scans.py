"""The scans of a JSON message: one, several, or none beside a dark or white reference."""

import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeAlias, get_args
from zlib import crc32

import simdjson

from nirstream.errors import InputError
from nirstream.formats.payloads import fields
from nirstream.formats.payloads.dialect import MAX_PERIOD_S, PayloadSettings
from nirstream.formats.payloads.fields import Found
from nirstream.formats.tables.labels import axis_unit
from nirstream.model.quantity import Quantity
from nirstream.monitor.commands import MAX_NAME

# A field's value and name, to what `Spectrum` takes, or to None for nothing.
Reader: TypeAlias = Callable[[Any, str], Any]

# The fields that a message has, by their names here and as yet unread.
Raw: TypeAlias = dict[str, Any]

_OBJECTS = simdjson.Object, dict
_ARRAYS = ("axis", "dark", "white", "values")
_MUST_COME_IF_RENAMED = ("id", "time", "seq", "product", "belt", "ok")

# Python's lenient parser recovers the id of a message that is not quite JSON, but is hungry.
_MAX_SALVAGE_BYTES = 500_000

# How Python and many gateways write a missing value in a list. Text is passed over whole.
_TEXT_OR_NAN = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|(?<=[\[,])\s*+-?(?:NaN|Infinity)', re.DOTALL)


class JsonScans:
    def __init__(self, settings: PayloadSettings, read_time: Reader) -> None:
        self._settings, names = settings, settings.fields
        self._readers: dict[str, Reader] = {
            "ok": self._check_status,
            "id": fields.text,
            "time": read_time,
            "seq": fields.count,
            "sample_id": fields.text,
            "product": fields.text,
            "belt": fields.belt,
            "batch": fields.batch,
            "standard": fields.standard,
            "probe": lambda value, _: _word(value),
            "axis_unit": lambda value, _: _unit(_word(value)),
            "quantity": self._quantity,
            "period_s": lambda *_: None,
            "held_s": fields.seconds,
            **dict.fromkeys(_ARRAYS, fields.numbers),
        }
        self._careful_readers = self._readers | dict.fromkeys(_ARRAYS, fields.flat_numbers)
        unused = () if settings.quantity == "counts" else ("dark", "white")
        self._paths = [
            (name, path[0], path[1:])
            for name in self._readers
            if name not in unused and (path := fields.path_of(getattr(names, name)))
        ]
        # A mistyped path must not pass for a field that this message happens to lack.
        self._required = [n for n in _MUST_COME_IF_RENAMED if getattr(names, n) not in (n, None)]
        self._required += ["probe", "values"] if settings.probe else ["values"]

    def read(self, payload: bytes) -> list[Found]:
        try:
            document = _parse(payload)
        except InputError as error:
            return [self._salvage(payload, str(error))]
        raw = {"values": document} if isinstance(document, simdjson.Array) else self._raw(document)
        if not _more_than(payload, b"[", 1):
            return [self._scan(raw, self._readers)]
        values = raw.get("values")
        if isinstance(values, simdjson.Array) and isinstance(next(iter(values), 0), simdjson.Array):
            return self._several(raw, payload)
        # The fast conversion flattens nested lists. Only a further bracket can mean one.
        nested = _more_than(payload, b"[", len(raw.keys() & _ARRAYS))
        return [self._scan(raw, self._careful_readers if nested else self._readers)]

    def _raw(self, document: Any) -> Raw:
        raw, present = {}, set(document.keys() if isinstance(document, _OBJECTS) else ())
        for name, first, rest in self._paths:
            if first in present:
                value = fields.find(document[first], rest) if rest else document[first]
                if value is not None:
                    raw[name] = value
        return raw

    def _scan(self, raw: Raw, readers: dict[str, Reader], shared: Found | None = None) -> Found:
        """Reads every field that it can, so that a rejected result still has its id."""
        found, failed = _read_fields(raw, readers)
        if shared:
            found = found | shared
        if "ok" in failed:  # then its references are no better than its scan
            found = {name: value for name, value in found.items() if name not in ("dark", "white")}
        if "values" in raw or not ("dark" in found or "white" in found):
            for name in self._required:
                if name not in raw:
                    path = getattr(self._settings.fields, name)
                    found.setdefault("fault", f"the message has no field {path!r}")
        return found

    def _several(self, raw: Raw, payload: bytes) -> list[Found]:
        """A field is one value for all of the scans, or a list with one for each."""
        count = len(raw["values"])
        lists = {name: value for name, value in raw.items() if isinstance(value, simdjson.Array)}
        try:
            fields.check_scans(count)
        except InputError as error:
            single = {name: value for name, value in raw.items() if name not in lists}
            return [_read_fields(single, self._readers)[0] | {"fault": str(error)}]
        inner = sum(isinstance(scan, simdjson.Array) for scan in raw["values"])
        nested = _more_than(payload, b"[", inner + len(lists))
        readers = self._careful_readers if nested else self._readers
        arrays = {name: raw.pop(name) for name in _ARRAYS if name in raw and name != "values"}
        shared, _ = _read_fields(arrays, readers)
        each = {name: list(lists[name]) for name in raw if len(lists.get(name, ())) == count}
        for name in [name for name in raw if name in lists and name not in each]:
            shared["fault"] = f"{name} has {len(raw.pop(name)):,} entries for {count:,} scans"
        period_s = raw.get("period_s", self._settings.period_s or 0)
        if type(period_s) not in (int, float) or not 0 <= period_s <= MAX_PERIOD_S:
            period_s, shared["fault"] = 0, f"period_s must be a number up to {MAX_PERIOD_S:,}"

        scans = []
        for index in range(count):
            own = (raw | {name: entries[index] for name, entries in each.items()}).items()
            found = self._scan({n: v for n, v in own if v is not None}, readers, shared)
            if "time" in found and "time" not in each:
                found["time"] += index * period_s
            _name_scan(found, index, each)
            scans.append(found)
        return scans

    def _salvage(self, payload: bytes, fault: str) -> Found:
        found: Found = {}
        odd: list[str] = []
        with suppress(ValueError, RecursionError):
            document = json.loads(payload[:_MAX_SALVAGE_BYTES], parse_constant=odd.append)
            json.dumps(document, ensure_ascii=False).encode()  # refuses half a surrogate pair
            found, _ = _read_fields(self._raw(document), self._readers)
        if odd:
            fault = f"the message holds {odd[0]}, which is not a finite number"
        return found | {"fault": fault}

    def _quantity(self, value: object, _: str) -> str | None:
        """Any other word, or a number, is the plant's own. Scaled values are no longer that."""
        word = _word(value).lower()
        return word if word in get_args(Quantity) and self._settings.scale == 1 else None

    def _check_status(self, value: object, _: str) -> None:
        if _word(value).lower() not in self._settings.ok_values:
            raise InputError(
                f"the instrument reports a fault: {self._settings.fields.ok} is "
                f"{_word(value)[:40] or 'unreadable'} (if that is no fault, set ok_values, or "
                "set fields.ok to null)"
            )


def _parse(payload: bytes) -> Any:
    try:
        return fields.parse(payload, briefly=True)
    except InputError:
        if b"NaN" not in payload and b"Infinity" not in payload:
            raise
    return fields.parse(_TEXT_OR_NAN.sub(lambda match: match[1] or b"null", payload), briefly=True)


def _read_fields(raw: Raw, readers: dict[str, Reader]) -> tuple[Found, list[str]]:
    """With the first `fault`, and the names of all that could not be read."""
    found, failed = {}, []
    for name, value in raw.items():
        try:
            if (read := readers[name](value, name)) is not None:
                found[name] = read
        except InputError as error:
            found.setdefault("fault", str(error))
            failed.append(name)
    return found, failed


def _name_scan(found: Found, index: int, listed: Iterable[str]) -> None:
    """By what is its own if there is any, so that it is known again in another message too."""
    if found.get("id"):
        if "id" not in listed:
            found["id"] += f"/{index}"
    elif "time" in found and "seq" in found:
        found["id"] = str(found["seq"]) if "seq" in listed else f"{found['seq']}/{index}"
    elif "time" in found:
        found["id"] = f"{crc32(found['values']):08x}" if "values" in found else f"bad/{index}"


def _word(value: object) -> str:
    """Any single value as text, and nothing for a list or an object."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value)[:MAX_NAME].strip() if isinstance(value, str | int | float) else ""


_unit = lru_cache(maxsize=8)(axis_unit)


def _more_than(payload: bytes, mark: bytes, times: int) -> bool:
    """As `payload.count(mark) > times`, at the speed of memchr."""
    position = -1
    for _ in range(times + 1):
        position = payload.find(mark, position + 1)
        if position < 0:
            return False
    return True
