"""Which of the scans on its topic a line takes: not another probe's, and none for a second time."""

import sqlite3
from collections.abc import Callable
from zlib import crc32

import numpy as np
from msgspec.structs import replace

from nirstream.config.schema import LineConfig
from nirstream.monitor.spectrum import Spectrum
from nirstream.store.taken_scans import TakenScans


class Sieve:
    """`count` is told why a scan was left out.

    A stored result shows whether a plain spectrum has come before. It cannot show that of a scan
    in an average, or of counts whose references have changed since, so those are noted one by one.
    """

    def __init__(
        self, line: str, config: LineConfig, db: sqlite3.Connection, count: Callable[[str], None]
    ) -> None:
        self._line, self._probe, self._peers, self._count = line, config.probe, config.peers, count
        noted = config.average > 1 or config.quantity == "counts"
        self._taken = TakenScans(db, line) if noted else None

    def is_anothers(self, scan: Spectrum) -> bool:
        """Without a `probe` of its own, a line that shares its topic answers to its name."""
        if self._probe:
            foreign = bool(scan.probe) and scan.probe.casefold() != self._probe.casefold()
        else:
            foreign = scan.probe in self._peers
        if foreign:
            self._count("other_probe")
        return foreign

    def is_repeat(self, scan: Spectrum) -> bool:
        """Notes the scan if it is not."""
        if self._taken is None or scan.time is None:
            return False
        checksum = crc32(scan.id.encode())
        for array in (scan.dark, scan.white) if scan.values is None else (scan.values,):
            if array is not None:
                checksum = crc32(np.ascontiguousarray(array).data, checksum)
        if self._taken.add(scan.time, checksum):
            return False
        self._count("duplicate")
        return True

    def checked(self, scan: Spectrum) -> Spectrum:
        """As a fault, if it could be any line's of those that share the topic."""
        if self._probe or not self._peers or scan.probe in ("", self._line):
            return scan
        fault = (
            f"the probe {scan.probe!r} is none of the lines on this topic (give each line its "
            "`probe`, or set fields.probe to null)"
        )
        return replace(scan, values=None, dark=None, white=None, fault=fault)
