"""One line inside a transaction: its scans and commands go in, rows come out."""

import sqlite3
from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from nirstream.config.schema import LineConfig
from nirstream.formats.payloads.spectrum_decoder import SpectrumDecoder
from nirstream.model.model import Model
from nirstream.monitor.alarms.machine import AlarmKey
from nirstream.monitor.batch_record import BatchRecord
from nirstream.monitor.commands import (
    AcceptWhite,
    Activate,
    Adjust,
    AdoptSigma,
    Clash,
    Command,
    OnSample,
    Rollback,
    SetState,
    Shadow,
)
from nirstream.monitor.line_monitor import LineMonitor
from nirstream.monitor.moments import Now
from nirstream.monitor.products import Product
from nirstream.monitor.result import Result
from nirstream.monitor.spectrum import ScoredSpectrum, Spectrum
from nirstream.pipeline.activation import Activation, refusal_of, switch
from nirstream.pipeline.adjusting.making import adjustment
from nirstream.pipeline.batches import BatchKeeper
from nirstream.pipeline.conditioning.collected_axis import CollectedAxis
from nirstream.pipeline.conditioning.conditioner import Conditioner
from nirstream.pipeline.conditioning.scoring import Scorer
from nirstream.pipeline.idling import IdleLog
from nirstream.pipeline.recorder import Recorder
from nirstream.pipeline.saved_line import SavedLine
from nirstream.pipeline.shadowing import ShadowKeeper
from nirstream.store import journal
from nirstream.store.activations import add_activation
from nirstream.store.line_history import line_history
from nirstream.store.models import Models
from nirstream.store.samples import StoredSamples

_GAP = AlarmKey("data_gap")


class RunningLine:
    """`files` are the configured models by product, which need not be the active ones.

    It gathers its `results` until `take_news` is called.
    """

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
        self._conditioner = Conditioner(self, db, models)
        self._recorder = Recorder(name, config, db)
        self._batches = BatchKeeper(name, config, saved.batches, db)
        self._shadows = ShadowKeeper(name, config, saved, db, models)
        self._idle = IdleLog(name, db)
        self.results: list[Result] = []
        self._quiet_since = now.steady
        self._use_models(now)

    def count(self, what: str) -> None:
        self.saved.counts[what] = self.saved.counts.get(what, 0) + 1

    def take_news(self) -> tuple[list[Result], list[BatchRecord]]:
        """The results, and the batches that have ended, since this was last called."""
        news = self.results, self._batches.ended
        self.results, self._batches.ended = [], []
        return news

    def take_scans(self, scans: Sequence[Spectrum], now: Now) -> None:
        """Conditions, scores, judges and stores those that are new."""
        self._quiet_since = now.steady
        self._conditioner.take_scans(scans, now)
        self._recorder.store()

    def take_spectra(self, spectra: Sequence[Spectrum], arrival: Callable[[int], Now]) -> None:
        """The same for spectra that are the line's own and no counts, each at its own time.

        `arrival` gives that by the index, and may let the line tick until then.
        """

        def arrived(index: int) -> Now:
            now = arrival(index)
            self._quiet_since = now.steady
            return now

        self._conditioner.take_spectra(spectra, arrived)
        self._recorder.store()

    def end_group(self, now: Now) -> None:
        """Gives the scans that are being averaged their result."""
        self._conditioner.end_group(now)
        self._recorder.store()

    def judge(self, scored: ScoredSpectrum, now: Now, *, followed: bool = False) -> None:
        """Unless it has come before. The monitor has `followed` the scans of an average already."""
        recorder, time = self._recorder, scored.spectrum.time
        if time is None:
            now = recorder.own_instant(now)
        elif time > self.saved.latest_time:
            self.saved.latest_time = time
        elif (new := recorder.unless_repeated(scored, time)) is None:
            self.count("duplicate")
            return
        elif new is not scored:
            if not self.monitor.alarms.present(_GAP):
                self.execute(Clash(scored.spectrum.id, by="mqtt", source="daemon"), now)
            scored = new
        if not followed:
            self.monitor.follow(scored.spectrum, now)
        result = self.monitor.observe(scored, recorder.next_serial(), now)
        recorder.add(result)
        self.results.append(result)
        self._batches.take(result)
        self.count(result.status)

    def tick(self, now: Now, *, connected: bool) -> None:
        if not connected:
            self._quiet_since = now.steady
        quiet_s = now.steady - self._quiet_since
        self._conditioner.tick(quiet_s, now)
        self._recorder.store()
        self._batches.tick(self.saved.monitor.signals.batch, quiet_s, now)
        self.monitor.tick(now, connected=connected)
        self._idle.tick(self.monitor, now)
        self._shadows.follow(self.monitor)

    def settle(self, now: Now) -> None:
        """All the pairing that the next ticks would do, for a line that will have none."""
        while self._samples.unsettled():
            self.monitor.lab.settle(now)

    def execute(self, command: Command, now: Now) -> str:
        """Carries out a command, journals it if it did anything, and says what came of it."""
        match command:
            case Activate() | Rollback():
                return self._switch(command, command, now)
            case Adjust():
                return self._adjust(command, now)
            case Shadow():
                return self._shadow(command, now)
            case AcceptWhite():
                return self._accept_white(command, now)
            case AdoptSigma(product=None) if self.config.recipes:
                command = replace(command, product=self.config.product_meant(None))
            case OnSample():
                command = self.monitor.lab.located(command)
            case SetState() if self.saved.monitor.signals.would_change(command):
                self.end_group(now)  # its scans were taken as things stood
        if outcome := self.monitor.command(command, now):
            self.record(command, outcome, now)
        if command.source == "person":  # who may look at once. Messages can wait for the tick
            self._shadows.follow(self.monitor)
        return outcome or "Nothing changed"

    def record(self, command: Command, outcome: str, now: Now) -> int:
        return journal.add_entry(self._db, self.name, now.wall, command, outcome)

    def record_activation(
        self, command: Command, activation: Activation, now: Now, more: str = ""
    ) -> None:
        entry = self.record(command, f"{activation}{more}", now)
        add_activation(self._db, entry, self.name, activation.product, activation.new)

    def _accept_white(self, command: AcceptWhite, now: Now) -> str:
        outcome = self._conditioner.accept_white(now)
        self._recorder.store()
        self.record(command, outcome, now)
        return outcome

    def _shadow(self, command: Shadow, now: Now) -> str:
        outcome = self._shadows.command(command, now.wall)
        self._shadows.follow(self.monitor)
        self.record(command, outcome, now)
        return outcome

    def _adjust(self, command: Adjust, now: Now) -> str:
        self.end_group(now)
        products = self.config.sharing(self.config.product_meant(command.product))
        model, analyte, standing, outcome = adjustment(
            command, self.monitor, products, self._db, now
        )
        self._models.add(model)
        self.saved.monitor.standings[analyte].setdefault(model.predictors[analyte], standing)
        return self._switch(command, Activate(model.id), now, f". {outcome}")

    def _switch(
        self,
        command: Activate | Rollback | Adjust,
        step: Activate | Rollback,
        now: Now,
        more: str = "",
    ) -> str:
        """Takes the `step` that the command comes to. Recipes switch together."""
        self.end_group(now)
        for product in self.config.sharing(self.config.product_meant(command.product)):
            choice = self.saved.models[product]
            activation = switch(step, product, choice, self.config, self._models)
            if activation.new == self.files[product].id:
                choice.configured = activation.new
            own = replace(command, product=product) if self.config.recipes else command
            self.record_activation(own, activation, now, more)
        before = self.monitor
        self._use_models(now)
        self.monitor.take_over(before)
        self.monitor.start(now)
        return f"{activation}{more}"

    def _use_models(self, now: Now) -> None:
        products, states, recipes = {}, self.saved.monitor.products, self.config.recipes
        for name, settings in self.config.all_products.items():
            choice = self.saved.models[name]
            model = self._models[choice.active]
            refusal = refusal_of(self.files[name], name, choice, self.config, self._models)
            first_recipe = recipes[0] if name in recipes else ""
            products[name] = Product(model, settings.analytes, refusal, first_recipe)
            # What the spectra have shown holds for as long as the screening does.
            watched = states[name].model if name in states else ""
            if watched and self._models[watched].screening == model.screening:
                states[name].model = model.id
        state = self.saved.monitor
        self.monitor = LineMonitor(self.name, self.config, products, state, self._history, now)
        active = {name: each.model for name, each in products.items()}
        axis = CollectedAxis(self.config, self.saved, self._models)
        self.scorer = Scorer(active, self.config, axis)
        self._shadows.follow(self.monitor)
