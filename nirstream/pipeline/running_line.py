"""One line inside a transaction: its spectra and commands go in, rows come out."""

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from math import isclose
from zlib import crc32

from msgspec.structs import replace

from nirstream.config.schema import LineConfig
from nirstream.formats.payloads.spectrum_decoder import SpectrumDecoder
from nirstream.model.model import Model
from nirstream.monitor.alarms.machine import AlarmKey
from nirstream.monitor.commands import Activate, Clash, Command, OnSample, Rollback
from nirstream.monitor.lab.sample_ids import sample_key
from nirstream.monitor.line_monitor import LineMonitor
from nirstream.monitor.moments import Now
from nirstream.monitor.products import Product, product_named
from nirstream.monitor.result import Result
from nirstream.monitor.spectrum import ScoredSpectrum, Spectrum
from nirstream.pipeline.activation import Activation, refusal_of, switch
from nirstream.pipeline.saved_line import SavedLine
from nirstream.pipeline.scoring import score_spectra
from nirstream.store import journal, results
from nirstream.store.activations import add_activation
from nirstream.store.line_history import line_history
from nirstream.store.models import Models
from nirstream.store.samples import StoredSamples
from nirstream.store.spectra import add_spectra

_GAP = AlarmKey("data_gap")

# The finest step of a published time.
_INSTANT_S = 1e-6


class RunningLine:
    """`files` are the configured models by product, which need not be the active ones."""

    def __init__(
        self,
        name: str,
        config: LineConfig,
        saved: SavedLine,
        db: sqlite3.Connection,
        models: Models,
        now: Now,
        files: Mapping[str, Model],
    ) -> None:
        """Reads the store but does not write to it. `saved` must have a model for each product."""
        self.name, self.config, self.saved = name, config, saved
        self.files = files
        self.decoder = SpectrumDecoder(config, saved.monitor.feed.time)
        self._history, self._samples = line_history(db, name), StoredSamples(db, name)
        self._db, self._models = db, models
        self._unstored: dict[tuple[str, float], Result] = {}
        self._last_stamp = 0.0
        self.monitor = self._new_monitor(now)

    def count(self, what: str) -> None:
        self.saved.counts[what] = self.saved.counts.get(what, 0) + 1

    def take_spectra(
        self, spectra: Sequence[Spectrum], arrival: Callable[[int], Now]
    ) -> list[Result]:
        """Scores, judges and stores those that are new.

        `arrival` gives the time of each by its index, and may let the line tick until then.
        """
        models = {name: product.model for name, product in self.monitor.products.items()}
        ordered = self.saved.monitor.signals.ordered_product
        taken, serial = [], results.last_serial(self._db)
        for i, given in enumerate(score_spectra(spectra, models, ordered, self.config.quantity)):
            now, time = arrival(i), given.spectrum.time
            scored: ScoredSpectrum | None = given
            if time is None:
                now = self._own_instant(now)
            elif time > self.saved.latest_time:
                self.saved.latest_time = time
            else:
                scored = self._unless_repeated(given, time, now)
            if scored is None:
                self.count("duplicate")
                continue
            serial += 1
            result = self.monitor.observe(scored, serial, now)
            self._unstored[result.id, result.time] = result
            taken.append(result)
            self.count(result.status)
        self._store()
        return taken

    def tick(self, now: Now, *, connected: bool) -> None:
        self._store()
        self.monitor.tick(now, connected=connected)

    def settle(self, now: Now) -> None:
        """All the pairing that the next ticks would do, for a line that will have none."""
        while self._samples.unsettled():
            self.monitor.lab.settle(now)

    def execute(self, command: Command, now: Now) -> str:
        """Carries out a command, journals it if it did anything, and says what came of it."""
        if isinstance(command, Activate | Rollback):
            return self._switch(command, now)
        if isinstance(command, OnSample):
            command = self.monitor.lab.located(command)
        if outcome := self.monitor.command(command, now):
            self.record(command, outcome, now)
        return outcome or "Nothing changed"

    def record(self, command: Command, outcome: str, now: Now) -> int:
        return journal.add_entry(self._db, self.name, now.wall, command, outcome)

    def record_activation(self, command: Command, activation: Activation, now: Now) -> None:
        entry = self.record(command, str(activation), now)
        add_activation(self._db, entry, self.name, activation.product, activation.new)

    def _own_instant(self, now: Now) -> Now:
        """A spectrum without a time takes its arrival's, which must tell it from its batch's."""
        if 0 <= self._last_stamp - now.wall < 1:
            now = Now(self._last_stamp + 2 * _INSTANT_S, now.steady)
        self._last_stamp = now.wall
        return now

    def _unless_repeated(
        self, scored: ScoredSpectrum, time: float, now: Now
    ) -> ScoredSpectrum | None:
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
        if not self.monitor.alarms.present(_GAP):
            self.execute(Clash(id, by="mqtt", source="daemon"), now)
        return replace(scored, spectrum=replace(scored.spectrum, id=own_id))

    def _is_stored(self, scored: ScoredSpectrum, id: str, time: float) -> bool | None:
        """Whether the result of this id and time is of these very values. None if there is none."""
        if (id, time) in self._unstored:
            self._store()
        if not (stored := results.result_named(self._db, self.name, id, time)):
            return None
        if stored.absorbance is not None and scored.absorbance is not None:
            return stored.absorbance == scored.absorbance.tobytes()
        return stored.level is not None and isclose(stored.level, scored.level, abs_tol=1e-12)

    def _store(self) -> None:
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
                times += results.distrust_times(self._db, self.name, result.distrust_from)
        if times:
            delay_s, half_s = self.config.transport_delay_s, self.config.window_s / 2
            samples.unsettle_times(min(times) + delay_s - half_s, max(times) + delay_s + half_s)
        if seen := {
            (sample_key(sample_id), round(result.time if result.timed else result.received, -2))
            for result in taken
            if (sample_id := result.scored.spectrum.sample_id)
        }:
            samples.unsettle_ids(seen)

    def _switch(self, command: Activate | Rollback, now: Now) -> str:
        product = product_named(command.product, self.monitor.products)
        choice = self.saved.models[product]
        activation = switch(command, product, choice, self.config, self._models)
        if activation.new == self.files[product].id:
            choice.configured = activation.new
        self.record_activation(command, activation, now)
        before, self.monitor = self.monitor, self._new_monitor(now)
        self.monitor.take_over(before)
        self.monitor.start(now)
        return str(activation)

    def _new_monitor(self, now: Now) -> LineMonitor:
        products, states = {}, self.saved.monitor.products
        for name, settings in self.config.all_products.items():
            choice = self.saved.models[name]
            model = self._models[choice.active]
            refusal = refusal_of(self.files[name], name, choice, self.config, self._models)
            products[name] = Product(model, settings.analytes, refusal)
            # What the spectra have shown holds for as long as the screening does.
            watched = states[name].model if name in states else ""
            if watched and self._models[watched].screening == model.screening:
                states[name].model = model.id
        return LineMonitor(self.name, self.config, products, self.saved.monitor, self._history, now)
