"""The steps of conditioning in their order, for one line."""

import sqlite3
from collections.abc import Callable, Sequence
from typing import Protocol

from msgspec.structs import replace

from nirstream.config.schema import LineConfig
from nirstream.errors import InputError
from nirstream.model.blank import stated_axis
from nirstream.monitor.line_monitor import LineMonitor
from nirstream.monitor.moments import Now
from nirstream.monitor.spectrum import ScoredSpectrum, Spectrum
from nirstream.pipeline.conditioning.averaging import Averager
from nirstream.pipeline.conditioning.references import References
from nirstream.pipeline.conditioning.scoring import Scorer
from nirstream.pipeline.conditioning.sieve import Sieve
from nirstream.pipeline.saved_line import SavedLine
from nirstream.store.models import Models


class JudgingLine(Protocol):
    """The line that conditioned spectra go to. Its monitor and scorer change with its models."""

    name: str
    config: LineConfig
    saved: SavedLine
    monitor: LineMonitor
    scorer: Scorer

    def count(self, what: str) -> None: ...

    def judge(self, scored: ScoredSpectrum, now: Now, *, followed: bool = False) -> None: ...


class Conditioner:
    def __init__(self, line: JudgingLine, db: sqlite3.Connection, models: Models) -> None:
        name, config, saved = line.name, line.config, line.saved
        self._line, self._state, self._models = line, saved.monitor, models
        self._sieve = Sieve(name, config, db, line.count)
        self._takes_all, self._references = config.judges_every_scan, None
        if config.quantity == "counts":
            self._references = References(name, config, saved.monitor.references, db)
        self._averager = Averager(name, config, saved.averaging, db)

    def take_scans(self, scans: Sequence[Spectrum], now: Now) -> None:
        """As an instrument sent them. Each is taken with the references that held when it came."""
        if self._takes_all:
            self.take_spectra(scans, lambda _: now)
            return
        sieve, references, others = self._sieve, self._references, 0
        run: list[Spectrum] = []
        for scan in map(sieve.checked, scans):
            if sieve.is_anothers(scan):
                others += 1
                continue
            if sieve.is_repeat(scan):
                continue
            if references and (news := references.news_in(scan)):
                self._doubt_references(references.renew(news, scan.time, now), run, now)
            if scan.values is None and not scan.fault:
                others += 1
                continue
            if references:
                scan = references.reflectance(scan)
                if references.trial_is_due and scan.values is not None:
                    self._doubt_references(self._try_white(references, scan), run, now)
            run.append(replace(scan, others=others) if others else scan)
            others = 0
        self.take_spectra(run, lambda _: now)
        self._state.feed.others += others

    def take_spectra(self, spectra: Sequence[Spectrum], arrival: Callable[[int], Now]) -> None:
        """They need only scoring and averaging. `arrival` gives the time of each by its index."""
        line = self._line
        averaging = line.config.average > 1 or line.saved.averaging.group
        take = self._average if averaging else line.judge
        signals = self._state.signals
        if name := signals.ordered_standard:
            spectra = [replace(each, standard=each.standard or name) for each in spectra]
        for i, scored in enumerate(line.scorer.score(spectra, signals.ordered_product)):
            take(scored, arrival(i))
        self._averager.keep()

    def tick(self, quiet_s: float, now: Now) -> None:
        """`quiet_s` is how long no scan has come, though it could have."""
        if self._averager.is_overdue(quiet_s):
            self.end_group(now)

    def end_group(self, now: Now) -> None:
        """Gives the scans that are being averaged their result, however few they are."""
        if mean := self._averager.end(now):
            # It states its axis, since a restart may have brought another model.
            spectrum = replace(mean.spectrum, axis=stated_axis(self._models[mean.model]))
            [scored] = self._line.scorer.score([spectrum], mean.product, "absorbance")
            self._line.judge(scored, now, followed=True)

    def accept_white(self, now: Now) -> str:
        if not self._references:
            raise InputError("the line does not take counts, and so has no white reference")
        self._references.accept()
        self._doubt_references("", [], now)
        return "The white reference is accepted"

    def _average(self, scored: ScoredSpectrum, now: Now) -> None:
        line, averager, signals = self._line, self._averager, self._state.signals
        if line.monitor.follow(scored.spectrum, now) or averager.is_cut_off_by(
            scored.spectrum, now
        ):
            self.end_group(now)
        if scored.spectrum.standard or signals.is_overtaken(scored.spectrum, now):
            self.end_group(now)
            line.judge(scored, now, followed=True)
            return
        empty = signals.is_empty(scored, line.config.empty_belt)
        if not (scored.fault or empty):
            if averager.is_unlike(scored):
                self.end_group(now)
            scored = averager.unless_frozen(scored, now)
        if scored.fault or empty:
            line.judge(scored, now, followed=True)
            return
        averager.add(scored, signals.batch, now)
        if averager.is_full:
            self.end_group(now)
        else:
            line.monitor.note_averaged(now)

    def _try_white(self, references: References, scan: Spectrum) -> str:
        """The trial waits for a scan whose number could be used, as an outlier's is in a mean."""
        line, signals = self._line, self._state.signals
        if scan.standard or signals.ordered_standard:
            return ""
        both = [scan, references.as_before(scan)]
        scored, before = line.scorer.score(both, signals.ordered_product)
        strange = scored.outlier and line.config.average == 1
        if scored.fault or strange or signals.is_empty(scored, line.config.empty_belt):
            return ""
        watches = line.monitor.products[scored.product].analytes.values()
        return references.try_white(scored, before, [w.calibration.expected for w in watches])

    def _doubt_references(self, doubt: str, earlier: list[Spectrum], now: Now) -> None:
        """If the doubt changes, the `earlier` scans are first taken as things stood for them."""
        if doubt != self._state.references.doubt:
            self.take_spectra(earlier, lambda _: now)
            earlier.clear()
            self.end_group(now)
            self._state.references.doubt = doubt
        self._line.monitor.note_references(now)
