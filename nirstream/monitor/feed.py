"""The stream of messages as such: its pace, its gaps, bad messages, and a frozen instrument."""

from math import inf

import numpy as np

from nirstream.monitor.saved import Saved
from nirstream.monitor.spectrum import ScoredSpectrum, Spectrum

# The share of rejected spectra is averaged over about 20. Six in a row pass the upper limit.
_REJECTED_WEIGHT = 0.05
_TOO_MANY, _FEW_AGAIN = 0.25, 0.1

# Real scans differ in their noise. This many repeats, for this long, come from stuck buffers,
# of which an instrument may take several in turn. A slow one must not need hours to show that.
_FROZEN_SPECTRA, _FROZEN_S = 10, 10.0
_SLOW_FROZEN_SPECTRA, _SLOW_FROZEN_S = 3, 600.0
_BUFFERS = 16
FROZEN = "the instrument has frozen: it repeats its spectra"

# A spectrum stands for the time since the last one, unless that was a pause: longer than this,
# and than twice the longest of the recent steps.
_ALWAYS_A_STEP_S = 5.0
_PACE_MEMORY = 0.9

# A refused message counts 1, and this much is forgiven for each good one on its topic.
_FORGIVEN = 0.2


class Feed(Saved):
    """`refused` is by the kind of topic.

    `others` have come since `seq`: further scans of its message, references, and the scans of other
    probes. They may have taken numbers, unless the instrument has been seen to `count_apart`.
    """

    time: float | None = None
    pace_s: float | None = None
    seq: int | None = None
    unnumbered: int = 0
    missing: int = 0
    rejected_share: float = 0.0
    last_fault: str = ""
    fingerprints: list[float] = []
    repeats: int = 0
    repeated_s: float = 0.0
    refused: dict[str, float] = {}
    others: int = 0
    count_apart: bool = False

    def step_s(self, time: float) -> float:
        """How much of the belt, in seconds, a spectrum at this time stands for."""
        previous, pace_s, self.time = self.time, self.pace_s, time
        if previous is None or time <= previous:
            return 0.0
        self.pace_s = max(time - previous, _PACE_MEMORY * (pace_s or 0.0))
        return min(time - previous, max(2 * (pace_s or inf), _ALWAYS_A_STEP_S))

    def gap(self, spectrum: Spectrum) -> int:
        """How many spectra are missing before this one. Call it before `step_s`."""
        seq = spectrum.seq
        self.others += spectrum.others
        if seq is None:
            self.unnumbered += 1  # a garbled message may have had the next number
            return 0
        if seq == self.seq:
            self.others += 1
            return 0
        missing = 0 if self.seq is None else seq - self.seq - 1
        if missing < 0 and (spectrum.time or inf) < (self.time or 0):
            return 0  # a straggler, where a counter that restarted would come later
        if self.others:
            missing = self._beyond_others(missing)
        missing = max(missing - self.unnumbered, 0)
        self.seq, self.unnumbered = seq, 0
        self.missing += missing
        return missing

    def frozen(self, scored: ScoredSpectrum, step_s: float, *, live: bool = False) -> bool:
        """It takes fewer repeats where the spectrum is known to be `live`."""
        # The level alone is the same for all spectra that come normalised.
        if scored.values or scored.absorbance is None:
            fingerprint = scored.level + scored.values[0]
        else:
            fingerprint = scored.level + float(np.fmax.reduce(scored.absorbance))
        if fingerprint not in self.fingerprints:
            self.fingerprints.append(fingerprint)
            del self.fingerprints[:-_BUFFERS]
            self.repeats, self.repeated_s = 1, 0.0
            return False
        self.repeats += 1
        self.repeated_s += step_s
        if live and self.repeats >= _SLOW_FROZEN_SPECTRA and self.repeated_s >= _SLOW_FROZEN_S:
            return True
        return self.repeats >= _FROZEN_SPECTRA and self.repeated_s >= _FROZEN_S

    def count(self, fault: str) -> None:
        self.rejected_share += _REJECTED_WEIGHT * (bool(fault) - self.rejected_share)
        self.last_fault = fault or self.last_fault

    def bad(self, already: bool) -> bool:
        return self.rejected_share > (_FEW_AGAIN if already else _TOO_MANY)

    def count_message(self, kind: str, *, refused: bool) -> bool:
        """Of a message other than a spectrum. True if it is refused, and not as the only one."""
        before = self.refused.get(kind, 0.0)
        self.refused[kind] = 1.0 if refused else max(before - _FORGIVEN, 0.0)
        return refused and before > _FORGIVEN / 2

    def _beyond_others(self, skipped: int) -> int:
        others, apart, self.others = self.others, self.count_apart, 0
        if self.seq is not None and skipped in (0, others):
            self.count_apart = skipped == 0
        return skipped if apart else skipped - others
