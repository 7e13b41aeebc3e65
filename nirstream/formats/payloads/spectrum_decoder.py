"""The scans in the bytes of a message. Nothing here raises: a bad one has a `fault`."""

from zlib import crc32

import numpy as np

from nirstream.errors import InputError
from nirstream.formats.payloads import fields
from nirstream.formats.payloads.bare_scans import BareScans
from nirstream.formats.payloads.dialect import PayloadSettings
from nirstream.formats.payloads.fields import Found
from nirstream.formats.payloads.json_scans import JsonScans
from nirstream.formats.times import parse_time
from nirstream.monitor.spectrum import Spectrum
from nirstream.monitor.timing import BACKLOG_S

# Clocks differ, and spectra are sent again, by less than this.
_SLACK_S = 300


class SpectrumDecoder:
    def __init__(self, settings: PayloadSettings, last_time: float | None = None) -> None:
        """`last_time` is that of the line's latest spectrum."""
        self._settings, self._last_time = settings, last_time or 0.0
        self._arrival = self._waited_s = 0.0
        zone, ticks = settings.time_zone, settings.ticks_per_second
        self._json = JsonScans(settings, lambda time, _: parse_time(time, zone, ticks, self._hour))
        if settings.format == "json":
            self._read = self._json.read
        else:
            self._bare = BareScans(settings)
            self._read = (
                self._bare_or_references if settings.quantity == "counts" else self._bare.read
            )
        self._axis = None if settings.axis is None else np.array(settings.axis)
        self._adjusts = bool(
            settings.axis or settings.axis_unit or settings.reversed or settings.scale != 1
        )

    def decode(self, payload: bytes, arrival: float, waited_s: float = 0.0) -> list[Spectrum]:
        self._arrival, self._waited_s = arrival, waited_s
        try:
            fields.check_size(payload)
        except InputError as error:
            return [Spectrum(None, fault=str(error), waited_s=waited_s)]
        spectra = []
        for found in self._read(payload):
            if "fault" in found or "values" not in found:
                found["values"] = None
            if self._adjusts:
                self._adjust(found)
            if "time" in found:
                self._last_time = found["time"]
                if not found.get("id"):  # so that a redelivery is known again
                    found["id"] = str(found["seq"]) if "seq" in found else f"{crc32(payload):08x}"
            spectra.append(Spectrum(waited_s=waited_s, **found))
        return spectra

    def _bare_or_references(self, payload: bytes) -> list[Found]:
        """Bare numbers cannot say that they are a reference, so those come as JSON."""
        if payload[:1] == b"{" and payload.rstrip()[-1:] == b"}":
            scans = self._json.read(payload)
            if "dark" in scans[0] or "white" in scans[0]:
                return scans
        return self._bare.read(payload)

    def _adjust(self, found: Found) -> None:
        settings = self._settings
        if self._axis is not None:
            found.setdefault("axis", self._axis)
        if settings.axis_unit and not found.get("axis_unit"):
            found["axis_unit"] = settings.axis_unit
        if settings.reversed:  # an axis turns with its values, and so still tells the truth
            for name in "values", "axis", "dark", "white":
                if found.get(name) is not None:
                    found[name] = found[name][::-1]
        if settings.scale != 1 and found["values"] is not None:
            with np.errstate(all="ignore"):  # scoring rejects what is not finite
                found["values"] = found["values"].astype(np.float64) * settings.scale

    def _hour(self, early: float, late: float) -> float:
        """When daylight saving repeats an hour: by its arrival, or in a backlog by its order."""
        if self._waited_s <= BACKLOG_S:
            return min(early, late, key=lambda time: abs(time - self._arrival))
        past = late <= self._arrival + _SLACK_S
        return late if past and early < self._last_time - _SLACK_S else early
