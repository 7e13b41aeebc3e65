"""The scans of a message that is bare numbers: a line of text, or binary."""

import struct
from contextlib import suppress

import numpy as np

from nirstream.errors import InputError
from nirstream.formats.payloads import fields
from nirstream.formats.payloads.dialect import PayloadSettings
from nirstream.formats.payloads.fields import Found
from nirstream.formats.times import parse_time
from nirstream.model.arrays import Floats
from nirstream.model.axis import MAX_CHANNELS


class BareScans:
    """With `channels`, the numbers are cut into scans of that many."""

    def __init__(self, settings: PayloadSettings) -> None:
        self._settings, self._ticks = settings, settings.ticks_per_second
        self._is_text = settings.format == "text"
        if not self._is_text:
            order = "<" if settings.byte_order == "little" else ">"
            self._dtype = np.dtype(settings.format).newbyteorder(settings.byte_order)
            self._header = struct.Struct(f"{order}dQ" if settings.header else order)

    def read(self, payload: bytes) -> list[Found]:
        found: Found = {}
        try:
            if self._is_text:
                found["values"] = _text(payload)
            elif self._settings.header == "each":
                return [self._binary(record) for record in self._records(payload)]
            else:
                found = self._binary(payload)
            return self._cut(found) if self._settings.channels else [found]
        except InputError as error:
            return [found | {"fault": str(error)}]

    def _binary(self, payload: bytes) -> Found:
        found: Found = {}
        start = self._header.size
        try:
            if len(payload) < start or (len(payload) - start) % self._dtype.itemsize:
                raise InputError(
                    f"{len(payload)} bytes are not a whole number of {self._dtype.name}"
                )
            if start:
                time, seq = self._header.unpack_from(payload)
                found["seq"] = fields.count(seq, "seq")
                found["time"] = parse_time(time, None, self._ticks)
        except InputError as error:
            return found | {"fault": str(error)}
        found["values"] = np.frombuffer(payload, self._dtype, offset=start)
        return found

    def _records(self, payload: bytes) -> list[bytes]:
        size = self._header.size + (self._settings.channels or 0) * self._dtype.itemsize
        count = _whole_scans(len(payload), size, "bytes")
        return [payload[index * size : (index + 1) * size] for index in range(count)]

    def _cut(self, found: Found) -> list[Found]:
        if "fault" in found:
            return [found]
        count = _whole_scans(len(found["values"]), self._settings.channels or 0, "numbers")
        scans = [found | {"values": row} for row in found["values"].reshape(count, -1)]
        if "time" in found and count > 1:
            for index, scan in enumerate(scans):
                scan["id"] = f"{found['seq']}/{index}"
                scan["time"] += index * (self._settings.period_s or 0)
        return scans


def _whole_scans(length: int, size: int, what: str) -> int:
    count, rest = divmod(length, size)
    if rest or not count:
        raise InputError(f"{length:,} {what} are not a whole number of scans of {size:,}")
    fields.check_scans(count)
    return count


def _text(payload: bytes) -> Floats:
    if b"[" not in payload and b"null" not in payload:
        with suppress(InputError):  # most lines are a JSON list but for its brackets
            return fields.numbers(fields.parse(b"[%b]" % payload, briefly=True), "values")
    if b";" in payload:
        lines = payload.replace(b",", b".").splitlines()
        cells = b";".join(line.strip().rstrip(b";") for line in lines if line.strip()).split(
            b";", MAX_CHANNELS
        )
    else:
        cells = payload.replace(b",", b" ").split(None, MAX_CHANNELS)
    try:
        return np.fromiter(map(float, cells), np.float64, len(cells))
    except ValueError:
        raise InputError("the message is not a line of numbers") from None
