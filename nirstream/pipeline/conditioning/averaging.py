"""One spectrum from several scans: their mean absorbance, under the last one's id and time.

Each scan is scored first, to tell which stay out. Outliers do not: a single scan may be far
noisier than the means that a model was made from. It is the mean that is screened.
"""

import sqlite3
from math import inf
from typing import NamedTuple

import numpy as np
from msgspec import field
from msgspec.structs import replace

from nirstream.config.schema import LineConfig
from nirstream.monitor.feed import FROZEN, Feed
from nirstream.monitor.moments import Now
from nirstream.monitor.saved import Saved
from nirstream.monitor.spectrum import Belt, ScoredSpectrum, Spectrum
from nirstream.store.held_arrays import HeldArrays

# A pause ends a group if it is longer than this, and than so many of the recent steps.
_ALWAYS_A_STEP_S = 15.0
_STEPS = 3

# For a wait that is unknown, since JSON has no infinity.
_FOR_EVER_S = 1e9


class Group(Saved):
    """The scans so far, whose sum is in the store. All from `id` on is the latest one's.

    `product` is the name that they were scored under. `waited_s` is the longest that any can have
    been at the broker.
    """

    scans: int
    model: str
    product: str
    batch: str
    sample_id: str
    waited_s: float
    id: str
    time: float | None
    seq: int | None
    named_product: str
    belt: Belt | None
    arrived: float


class AveragingState(Saved):
    """`feed` follows the single scans, as the monitor's follows the results."""

    group: Group | None = None
    feed: Feed = field(default_factory=Feed)


class Mean(NamedTuple):
    """A `spectrum` of absorbance on the axis of `model`, to be scored as `product`."""

    spectrum: Spectrum
    model: str
    product: str


class Averager:
    """Changes `state` in place. The sum is safe only after `keep`."""

    def __init__(
        self, line: str, config: LineConfig, state: AveragingState, db: sqlite3.Connection
    ) -> None:
        self._config, self._state, self._store = config, state, HeldArrays(db, line)
        stored = self._store.get("sum of scans") if state.group else None
        self._sum, self._unkept = np.zeros(0) if stored is None else stored, False

    @property
    def is_full(self) -> bool:
        return bool(self._state.group and self._state.group.scans >= self._config.average)

    def is_overdue(self, quiet_s: float) -> bool:
        return self._state.group is not None and quiet_s > self._longest_step_s()

    def is_cut_off_by(self, scan: Spectrum, now: Now) -> bool:
        """Whether any scan, even one that stays out, is of another batch or comes after a pause."""
        if not (group := self._state.group):
            return False
        if scan.time is None or group.time is None:
            step_s = now.steady - group.arrived
        else:
            step_s = scan.time - group.time
        return abs(step_s) > self._longest_step_s() or scan.batch not in (None, group.batch)

    def is_unlike(self, scored: ScoredSpectrum) -> bool:
        """Whether a sound scan is of another model, product or sample than the group."""
        if not ((group := self._state.group) and scored.model):
            return False
        own = scored.model.id, scored.unlisted or scored.product, scored.spectrum.sample_id
        return own != (group.model, group.product, group.sample_id)

    def unless_frozen(self, scored: ScoredSpectrum, now: Now) -> ScoredSpectrum:
        """Means would hide it for as many times as long."""
        feed = self._state.feed
        frozen = feed.frozen(scored, feed.step_s(scored.spectrum.time or now.wall))
        return replace(scored, fault=FROZEN) if frozen else scored

    def add(self, scored: ScoredSpectrum, batch: str, now: Now) -> None:
        """`batch` is the line's, unless the scan names its own."""
        assert scored.model
        assert scored.absorbance is not None
        scan, before = scored.spectrum, self._state.group
        absorbance = scored.absorbance.astype(np.float64)
        self._sum, self._unkept = self._sum + absorbance if before else absorbance, True
        if before:
            batch = before.batch
        self._state.group = Group(
            scans=before.scans + 1 if before else 1,
            model=scored.model.id,
            product=scored.unlisted or scored.product,
            batch=batch if scan.batch is None else scan.batch,
            sample_id=scan.sample_id,
            waited_s=min(max(scan.waited_s, before.waited_s if before else 0), _FOR_EVER_S),
            id=scan.id,
            time=scan.time,
            seq=scan.seq,
            named_product=scan.product,
            belt=scan.belt,
            arrived=now.steady,
        )

    def end(self, now: Now) -> Mean | None:
        """The group as it is. The time that it has waited here counts as a backlog's does."""
        group, self._state.group, self._unkept = self._state.group, None, False
        if group is None:
            return None
        held_s = now.steady - group.arrived
        spectrum = Spectrum(
            self._sum / group.scans,
            id=group.id,
            time=group.time,
            seq=group.seq,
            sample_id=group.sample_id,
            product=group.named_product,
            belt=group.belt,
            batch=group.batch,
            scans=group.scans,
            waited_s=group.waited_s + held_s if held_s >= 0 else inf,
        )
        return Mean(spectrum, group.model, group.product)

    def keep(self) -> None:
        if self._unkept:
            self._store.hold("sum of scans", self._sum)
            self._unkept = False

    def _longest_step_s(self) -> float:
        usual_s = _STEPS * (self._state.feed.pace_s or inf)
        return min(max(usual_s, _ALWAYS_A_STEP_S), self._config.no_spectra_s)
