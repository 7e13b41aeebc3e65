"""One line inside a transaction: its spectra and commands go in, rows come out."""

import sqlite3
from collections.abc import Mapping, Sequence
from math import inf

import msgspec
import numpy as np

from nirstream.config.schema import LineConfig
from nirstream.config.setup import product_of
from nirstream.errors import InputError
from nirstream.formats.payloads.result_encoder import encode_result
from nirstream.formats.payloads.spectrum_decoder import SpectrumDecoder
from nirstream.model.model import Model
from nirstream.monitor.alarms.machine import Key
from nirstream.monitor.commands import Activate, Clash, Command, Rollback, SetState
from nirstream.monitor.line_monitor import LineMonitor, LineState
from nirstream.monitor.product_watch import product_named
from nirstream.monitor.records import Now, Reading, Result
from nirstream.pipeline.activation import ModelChoice, Models, check_replacement
from nirstream.pipeline.scoring import Arrivals, score_spectra
from nirstream.store import journal, results
from nirstream.store.history import StoredHistory
from nirstream.store.lines import line_state

_GAP = Key("data_gap")


class SavedLine(msgspec.Struct):
    """`counts` has each result status, and `duplicate`, `lab`, `refused` and `retained`.

    `signals` has what the state topic last said, and `latest_time` is the latest of any spectrum.
    """

    monitor: LineState = msgspec.field(default_factory=LineState)
    models: dict[str, ModelChoice] = {}
    counts: dict[str, int] = {}
    signals: dict[str, dict[str, str | bool]] = {}
    latest_time: float = 0.0


def decode_line(state: bytes | None) -> SavedLine:
    return msgspec.json.decode(state, type=SavedLine) if state else SavedLine()


def saved_line(db: sqlite3.Connection, line: str) -> SavedLine:
    if (state := line_state(db, line)) is None:
        raise InputError(f"the line {line} has not run yet")
    return decode_line(state)


class Line:
    def __init__(
        self,
        name: str,
        config: LineConfig,
        saved: SavedLine,
        db: sqlite3.Connection,
        models: Models,
        now: Now,
    ) -> None:
        """Reads the store but does not write to it. `saved` must have a model for each product."""
        self.name, self.config, self.saved = name, config, saved
        self.decoder = SpectrumDecoder(config)
        self.history = StoredHistory(db, name)
        self._db, self._models = db, models
        self._result_topic = config.topic(name, "result")
        self.monitor = self._new_monitor(now)

    def count(self, what: str) -> None:
        self.saved.counts[what] = self.saved.counts.get(what, 0) + 1

    def take_spectra(self, arrivals: Arrivals, now: Now) -> list[Result]:
        """Scores and stores those that are new."""
        monitor, serial = self.monitor, results.last_serial(self._db)
        intervals: dict[str, dict[str, float]] = {}
        judged, outgoing = [], []
        new, repeats = self._sort_out(arrivals)
        for reading in self._score(new):
            serial += 1
            result = monitor.observe(reading, serial, now)
            if result.values and reading.product not in intervals:
                watches = monitor.products[reading.product].analytes
                intervals[reading.product] = {name: w.interval for name, w in watches.items()}
            id = reading.spectrum.id or f"n{serial}"
            judged.append((serial, id, result))
            payload = encode_result(result, id, intervals.get(reading.product, {}))
            live_until = now.steady + self.config.max_age_s if result.live else inf
            outgoing.append((serial, self._result_topic, payload, live_until))
            self.count(result.status)
        results.add_results(self._db, self.name, judged, now.wall)
        results.add_outgoing(self._db, outgoing)
        taken = [result for _, _, result in judged]
        self.unsettle(taken, now)
        if repeats:
            self._check_repeats(repeats, now)
        return taken

    def execute(self, command: Command, now: Now) -> str:
        """Carries out a command, journals it, and says what came of it."""
        if isinstance(command, Activate | Rollback):
            outcome = self._switch(command, now)
        else:
            outcome = self.monitor.command(command, now)
        if outcome or not isinstance(command, SetState):
            serial = results.last_serial(self._db)
            journal.add_command(self._db, self.name, now.wall, serial, command, outcome)
        return outcome or "Nothing changed"

    def forget_signals(self, now: Now) -> None:
        """Retained ones then count again. No result is better than another product's."""
        self.saved.signals.clear()
        self.execute(SetState(product="", by="restore"), now)

    def _score(self, arrivals: Arrivals) -> list[Reading]:
        models = {name: product.model for name, product in self.monitor.products.items()}
        ordered = self.monitor.state.conveyor.ordered_product
        return score_spectra(arrivals, models, ordered, self.config.quantity)

    def _sort_out(self, arrivals: Arrivals) -> tuple[Arrivals, Arrivals]:
        """The new spectra, and those whose id and time have come before."""
        new, repeats, seen, stored_until = [], [], set(), self.saved.latest_time
        for arrival in arrivals:
            id, time = key = arrival[0].id, arrival[0].time
            if time is not None:
                if key in seen or (time <= stored_until and self._level(id, time) is not None):
                    self.count("duplicate")
                    repeats.append(arrival)
                    continue
                seen.add(key)
                if time > self.saved.latest_time:
                    self.saved.latest_time = time
            new.append(arrival)
        return new, repeats

    def _check_repeats(self, repeats: Arrivals, now: Now) -> None:
        """Dropping a redelivery loses nothing, but dropping another scan must be noticed."""
        for reading in self._score(repeats):
            spectrum = reading.spectrum
            level = self._level(spectrum.id, spectrum.time or 0)
            same = level is None or np.isclose(reading.level, level, 0, 1e-12, equal_nan=True)
            if not same and not self.monitor.alarms.present(_GAP):
                self.execute(Clash(spectrum.id, by="mqtt"), now)

    def _level(self, id: str, time: float) -> float | None:
        return results.stored_level(self._db, self.name, id, time)

    def unsettle(self, taken: Sequence[Result], now: Now) -> None:
        """Marks the lab values that these results, once stored, may bear on."""
        for result in taken:
            if result.distrust_from is not None:
                self.history.distrust_times(result.distrust_from)
        if times := [result.time for result in taken if result.timed]:
            delay_s, half_s = self.config.transport_delay_s, self.config.window_s / 2
            self.history.unsettle_times(
                min(times) + delay_s - half_s, max(times) + delay_s + half_s
            )
        if seen := {
            (sample_id, round(result.time if result.timed else now.wall, -2))
            for result in taken
            if (sample_id := result.reading.spectrum.sample_id)
        }:
            self.history.unsettle_ids(seen)

    def _switch(self, command: Activate | Rollback, now: Now) -> str:
        product = product_named(command.product, self.monitor.products)
        choice = self.saved.models[product]
        old = self._models[choice.active]
        used = [*choice.used, command.model] if isinstance(command, Activate) else choice.used[:-1]
        if not used:
            raise InputError("there is no earlier model to go back to")
        new = self._models[used[-1]]
        if new.id == old.id:
            raise InputError(f"the model {new.id} is active already")
        if isinstance(command, Activate):  # the way back from a wrong file must stay open
            check_replacement(new, old, quantity_stated=self.config.quantity is not None)
        product_of(new, self.config.all_products[product])
        choice.used = used
        before, self.monitor = self.monitor, self._new_monitor(now)
        self.monitor.take_over(before)
        self.monitor.start(now)
        return describe_switch(old.id, new.id)

    def _new_monitor(self, now: Now) -> LineMonitor:
        products = {
            name: product_of(self._models[self.saved.models[name].active], settings)
            for name, settings in self.config.all_products.items()
        }
        return LineMonitor(self.config, products, self.saved.monitor, self.history, now)


def follow_files(saved: SavedLine, files: Mapping[str, Model]) -> list[tuple[Activate, str]]:
    """Activates each model whose file is new or changed, and returns that for the journal."""
    switches = []
    for product, model in files.items():
        choice = saved.models.setdefault(product, ModelChoice("", []))
        if choice.configured != model.id and choice.used[-1:] != [model.id]:
            command = Activate(model.id, product, by="configuration")
            switches.append((command, describe_switch("".join(choice.used[-1:]), model.id)))
            choice.used.append(model.id)
        choice.configured = model.id
    return switches


def describe_switch(old: str, new: str) -> str:
    return f"The model {new} is active" + f", in place of {old}" * bool(old)
