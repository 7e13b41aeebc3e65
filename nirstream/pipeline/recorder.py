"""A line's results on their way into the store, each spectrum once."""

import sqlite3
from math import isclose
from zlib import crc32

from msgspec.structs import replace

from nirstream.monitor.lab.sample_ids import sample_key
from nirstream.monitor.moments import Now
from nirstream.monitor.result import Result
from nirstream.monitor.settings import MonitorSettings
from nirstream.monitor.spectrum import ScoredSpectrum
from nirstream.store import results
from nirstream.store.samples import StoredSamples
from nirstream.store.spectra import add_spectra

# The finest step of a published time.
_INSTANT_S = 1e-6


class Recorder:
    """What is added is in the store after `store`, which must come before another line's turn."""

    def __init__(self, line: str, settings: MonitorSettings, db: sqlite3.Connection) -> None:
        self._line, self._settings, self._db = line, settings, db
        self._samples = StoredSamples(db, line)
        self._unstored: dict[tuple[str, float], Result] = {}
        self._serial, self._last_stamp = 0, 0.0

    def next_serial(self) -> int:
        return (self._serial if self._unstored else results.last_serial(self._db)) + 1

    def add(self, result: Result) -> None:
        self._unstored[result.id, result.time], self._serial = result, result.serial

    def own_instant(self, now: Now) -> Now:
        """A spectrum without a time takes its arrival's, which must tell it from its batch's."""
        if 0 <= self._last_stamp - now.wall < 1:
            now = Now(self._last_stamp + 2 * _INSTANT_S, now.steady)
        self._last_stamp = now.wall
        return now

    def unless_repeated(self, scored: ScoredSpectrum, time: float) -> ScoredSpectrum | None:
        """None for a redelivery. Another scan under the same id and time gets an id of its own."""
        id = scored.spectrum.id
        same = self._is_stored(scored, id, time)
        if same is None:
            return scored
        if same or scored.absorbance is None:
            return None
        own_id = f"{id}~{crc32(scored.absorbance.data):08x}"
        if self._is_stored(scored, own_id, time) is not None:
            return None
        return replace(scored, spectrum=replace(scored.spectrum, id=own_id))

    def store(self) -> None:
        """And marks the lab values that these results may bear on."""
        if not self._unstored:
            return
        taken, samples = list(self._unstored.values()), self._samples
        self._unstored.clear()
        results.add_results(self._db, taken)
        add_spectra(self._db, taken)
        times = [result.time for result in taken if result.timed]
        for result in taken:
            if result.distrust_from is not None:
                times += results.distrust_times(self._db, self._line, result.distrust_from)
        if times:
            delay_s, half_s = self._settings.transport_delay_s, self._settings.window_s / 2
            samples.unsettle_times(min(times) + delay_s - half_s, max(times) + delay_s + half_s)
        if seen := {
            (sample_key(sample_id), round(result.time if result.timed else result.received, -2))
            for result in taken
            if (sample_id := result.scored.spectrum.sample_id)
        }:
            samples.unsettle_ids(seen)

    def _is_stored(self, scored: ScoredSpectrum, id: str, time: float) -> bool | None:
        """Whether the result of this id and time is of these very values. None if there is none."""
        if (id, time) in self._unstored:
            self.store()
        if not (stored := results.result_named(self._db, self._line, id, time)):
            return None
        if stored.absorbance is not None and scored.absorbance is not None:
            return stored.absorbance == scored.absorbance.tobytes()
        return stored.level is not None and isclose(stored.level, scored.level, abs_tol=1e-12)
