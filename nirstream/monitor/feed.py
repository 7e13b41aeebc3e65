"""The stream of spectra as such: gaps in it, bad messages, and an instrument that has frozen."""

from msgspec import Struct

from nirstream.monitor.records import Reading, Spectrum

# The share of rejected spectra is averaged over about 20. Six in a row pass the upper limit.
_REJECTED_WEIGHT = 0.05
_TOO_MANY, _FEW_AGAIN = 0.25, 0.1

# Real scans differ in their noise. One that comes this often, for this long, is a stuck buffer.
_FROZEN_SPECTRA = 10
_FROZEN_S = 10.0

# No single spectrum stands for more of the belt than this, however long the pause before it.
_LONGEST_STEP_S = 5.0


class Feed(Struct, omit_defaults=True):
    time: float | None = None
    seq: int | None = None
    unnumbered: int = 0
    missing: int = 0
    rejected_share: float = 0.0
    last_fault: str = ""
    fingerprint: tuple[float, float] | None = None
    repeats: int = 0
    repeated_s: float = 0.0

    def step_s(self, time: float) -> float:
        """How much of the belt, in seconds, a spectrum at this time stands for."""
        previous, self.time = self.time, time
        return 0.0 if previous is None else min(max(time - previous, 0.0), _LONGEST_STEP_S)

    def gap(self, spectrum: Spectrum) -> int:
        """How many spectra are missing before this one. Call it before `step_s`."""
        seq = spectrum.seq
        if seq is None:
            self.unnumbered += 1  # a garbled message may have had the next number
            return 0
        missing = 0 if self.seq is None else seq - self.seq - 1
        if missing < 0 and (spectrum.time or float("inf")) < (self.time or 0):
            return 0  # a straggler, where a counter that restarted would come later
        missing = max(missing - self.unnumbered, 0)
        self.seq, self.unnumbered = seq, 0
        self.missing += missing
        return missing

    def frozen(self, reading: Reading, step_s: float) -> bool:
        fingerprint = reading.level, reading.values[0]
        if fingerprint != self.fingerprint:
            self.fingerprint, self.repeats, self.repeated_s = fingerprint, 1, 0.0
            return False
        self.repeats += 1
        self.repeated_s += step_s
        return self.repeats >= _FROZEN_SPECTRA and self.repeated_s >= _FROZEN_S

    def count(self, fault: str) -> None:
        self.rejected_share += _REJECTED_WEIGHT * (bool(fault) - self.rejected_share)
        self.last_fault = fault or self.last_fault

    def bad(self, already: bool) -> bool:
        return self.rejected_share > (_FEW_AGAIN if already else _TOO_MANY)
