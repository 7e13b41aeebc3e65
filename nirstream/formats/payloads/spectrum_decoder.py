"""A spectrum from the bytes of a message. Nothing here raises: a bad message has a `fault`."""

import json
import struct
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from zlib import crc32

import numpy as np
import simdjson

from nirstream.errors import InputError
from nirstream.formats.payloads import fields
from nirstream.formats.payloads.dialect import PayloadSettings
from nirstream.formats.times import parse_time
from nirstream.model.arrays import Floats
from nirstream.model.axis import MAX_CHANNELS
from nirstream.monitor.spectrum import Belt, Spectrum
from nirstream.monitor.timing import BACKLOG_S

# Python's lenient parser recovers the id of a message with NaN in it, but is slow and hungry.
_MAX_SALVAGE_BYTES = 500_000

# Clocks differ, and spectra are sent again, by less than this.
_SLACK_S = 300


class SpectrumDecoder:
    def __init__(self, settings: PayloadSettings, last_time: float | None = None) -> None:
        """`last_time` is that of the line's latest spectrum."""
        self._settings, self._last_time = settings, last_time or 0.0
        self._arrival = self._waited_s = 0.0
        self._zone, self._ticks = settings.time_zone, settings.ticks_per_second
        readers: dict[str, Callable[[Any, str], Any]] = {
            "id": fields.text,
            "time": lambda value, _: parse_time(value, self._zone, self._ticks, self._which_hour),
            "seq": fields.count,
            "sample_id": fields.text,
            "product": fields.text,
            "belt": belt,
            "axis": _numbers,
            "values": _numbers,
        }
        self._fields = [
            (name, path[0], path[1:], read)
            for name, read in readers.items()
            if (path := fields.path_of(getattr(settings.fields, name)))
        ]
        # A mistyped path must not pass for a field that this message happens to lack.
        self._required = ["values"] + [
            name
            for name in ("id", "time", "seq", "product", "belt")
            if getattr(settings.fields, name) not in (name, None)
        ]
        self._read = {"json": self._json, "text": self._text}.get(settings.format, self._binary)
        if self._read == self._binary:
            order = "<" if settings.byte_order == "little" else ">"
            self._dtype = np.dtype(settings.format).newbyteorder(settings.byte_order)
            self._header = struct.Struct(f"{order}dQ" if settings.header else order)

    def decode(self, payload: bytes, arrival: float, waited_s: float = 0.0) -> Spectrum:
        found: dict[str, Any] = {"waited_s": waited_s}
        self._arrival, self._waited_s = arrival, waited_s
        try:
            fields.check_size(payload)
            self._read(payload, found)
            if self._settings.reversed and "axis" not in found:
                found["values"] = found["values"][::-1]
            if self._settings.scale != 1:
                with np.errstate(all="ignore"):  # scoring rejects what is not finite
                    found["values"] = found["values"].astype(np.float64) * self._settings.scale
        except InputError as error:
            found["values"], found["fault"] = None, str(error)
        if "time" in found and not found.get("id"):
            # So that a redelivery is known again.
            found["id"] = str(found["seq"]) if "seq" in found else f"{crc32(payload):08x}"
        self._last_time = found.get("time", self._last_time)
        return Spectrum(**found)

    def _which_hour(self, early: float, late: float) -> float:
        """When daylight saving repeats an hour: by its arrival, or in a backlog by its order."""
        if self._waited_s <= BACKLOG_S:
            return min(early, late, key=lambda time: abs(time - self._arrival))
        past = late <= self._arrival + _SLACK_S
        return late if past and early < self._last_time - _SLACK_S else early

    def _json(self, payload: bytes, found: dict[str, Any]) -> None:
        try:
            document = fields.parse(payload, briefly=True)
        except InputError:
            self._salvage(payload, found)
            raise
        if isinstance(document, simdjson.Object):
            self._collect(document, found)
        elif isinstance(document, simdjson.Array):
            found["values"] = _numbers(document, "values")
        for name in self._required:
            if name not in found:
                raise InputError(
                    f"the message has no field {getattr(self._settings.fields, name)!r}"
                )
        # The fast conversion flattens nested lists. Only a further bracket can mean one.
        brackets = 1 + ("axis" in found)
        if _more_than(payload, b"[", brackets):
            values = document
            if isinstance(document, simdjson.Object):
                values = fields.find(document, fields.path_of(self._settings.fields.values))
            if values.mini.count(b"[") > 1:
                raise InputError("values must be a list of numbers, not of lists")

    def _collect(self, document: Any, found: dict[str, Any]) -> None:
        """Reads every field that it can, so that a rejected result still has its id."""
        fault, present = "", set(document.keys())
        for name, first, rest, read in self._fields:
            if first in present:
                value = fields.find(document[first], rest) if rest else document[first]
                try:
                    if value is not None:
                        found[name] = read(value, name)
                except InputError as error:
                    fault = fault or str(error)
        if fault:
            raise InputError(fault)

    def _salvage(self, payload: bytes, found: dict[str, Any]) -> None:
        odd: list[str] = []
        with suppress(ValueError, RecursionError):
            document = json.loads(payload[:_MAX_SALVAGE_BYTES], parse_constant=odd.append)
            json.dumps(document, ensure_ascii=False).encode()  # refuses half a surrogate pair
            if isinstance(document, dict):
                self._collect(document, found)
        if odd:
            raise InputError(f"the message holds {odd[0]}, which is not a finite number")

    def _text(self, payload: bytes, found: dict[str, Any]) -> None:
        if b"[" not in payload:
            with suppress(InputError):  # most lines are a JSON list but for its brackets
                found["values"] = _numbers(fields.parse(b"[%b]" % payload, briefly=True), "values")
                return
        if b";" in payload:
            cells = payload.replace(b",", b".").strip().rstrip(b";").split(b";", MAX_CHANNELS)
        else:
            cells = payload.replace(b",", b" ").split(None, MAX_CHANNELS)
        try:
            found["values"] = np.fromiter(map(float, cells), np.float64, len(cells))
        except ValueError:
            raise InputError("the message is not a line of numbers") from None

    def _binary(self, payload: bytes, found: dict[str, Any]) -> None:
        start = self._header.size
        if len(payload) < start or (len(payload) - start) % self._dtype.itemsize:
            raise InputError(f"{len(payload)} bytes are not a whole number of {self._dtype.name}")
        if start:
            time, seq = self._header.unpack_from(payload)
            found["seq"] = fields.count(seq, "seq")
            found["time"] = parse_time(time, None, self._ticks)
        found["values"] = np.frombuffer(payload, self._dtype, offset=start)


def belt(value: object, field: str = "belt") -> Belt:
    """A PLC's "product present" bit, or the words."""
    if isinstance(value, str | int):
        if str(value).lower() in ("loaded", "true", "1"):
            return "loaded"
        if str(value).lower() in ("empty", "false", "0"):
            return "empty"
    raise InputError(f"{field} must be loaded or empty, or true or false")


def _numbers(value: object, field: str) -> Floats:
    try:
        if not isinstance(value, simdjson.Array):
            raise TypeError
        numbers = np.frombuffer(value.as_buffer(of_type="d"))
    except (TypeError, ValueError, RuntimeError):
        raise InputError(f"{field} must be a list of numbers") from None
    if len(numbers) > MAX_CHANNELS:
        raise InputError(f"{field} may have at most {MAX_CHANNELS:,} numbers")
    return numbers


def _more_than(payload: bytes, mark: bytes, times: int) -> bool:
    """As `payload.count(mark) > times`, at the speed of memchr."""
    position = -1
    for _ in range(times + 1):
        position = payload.find(mark, position + 1)
        if position < 0:
            return False
    return True
