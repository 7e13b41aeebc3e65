"""Running a line again on a temporary database, with a clock that follows its inputs.

Only that clock is here: every spectrum, command and tick takes the daemon's own way.
"""

import sqlite3
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from itertools import chain, compress, groupby, islice
from math import inf

import numpy as np
from msgspec.structs import replace

from nirstream.config.schema import Config
from nirstream.config.setup import Setup
from nirstream.errors import InputError
from nirstream.model.fingerprints import recognise
from nirstream.model.model import Model
from nirstream.monitor.alarms.machine import AlarmEvent
from nirstream.monitor.commands import Activate
from nirstream.monitor.lab.accuracy import assess
from nirstream.monitor.lab.records import LabValue
from nirstream.monitor.moments import Now
from nirstream.pipeline.pipeline import Pipeline
from nirstream.pipeline.running_line import RunningLine
from nirstream.pipeline.saved_line import SavedLine, encode_line
from nirstream.replay.recording import (
    AnalyteOutcome,
    Order,
    Outcome,
    Recording,
    Scan,
    Step,
    Switch,
    Trial,
)
from nirstream.store import results
from nirstream.store.committed import Committed
from nirstream.store.database import temporary
from nirstream.store.held_arrays import HeldArrays
from nirstream.store.lab_values import StoredLabValues
from nirstream.store.lines import save_line_state
from nirstream.store.samples import StoredSamples
from nirstream.store.transaction import transaction

_BATCH = 1000
_NAME = "replay"

# The daemon ticks every second. While nothing is about to change, a replay ticks less often,
# and in a long silence only once in this share of it.
_TICK_S, _CALM_TICK_S = 1.0, 10.0
_SHARE_OF_SILENCE = 0.02


def replay(
    recording: Recording, trials: Sequence[Trial], progress: Callable[[float], None] | None = None
) -> list[Outcome]:
    """Each trial's outcome. `progress` is told the time that has been reached."""
    steps = iter(recording.steps)
    if (first := next(steps, None)) is None:
        raise InputError("there is nothing to replay")
    with ExitStack() as stack:
        stores = (stack.enter_context(closing(temporary(keep_spectra=False))) for _ in trials)
        runs = [
            _Run(db, recording, trial, first.time) for db, trial in zip(stores, trials, strict=True)
        ]
        for _, alike in groupby(chain([first], steps), type):
            while batch := list(islice(alike, _BATCH)):
                for run in runs:
                    run.take(batch)
                if progress:
                    progress(batch[-1].time)
        return [run.finish() for run in runs]


class _Run:
    def __init__(
        self, db: sqlite3.Connection, recording: Recording, trial: Trial, start: float
    ) -> None:
        self._db, self._trial, self._complete = db, trial, recording.complete
        self._samples = recording.samples
        self._start = self._last_tick = self._next_tick = start
        self._now = Now(start, start)
        self._spectra: Counter[str] = Counter()
        self._lab_reach = -inf  # no later spectrum can pair by time with a value known so far
        known = {**recording.models, **trial.models}
        # Stored spectra are means already. A table's rows are single scans.
        average = 1 if recording.complete else trial.config.average
        config = trial.config.model_copy(update={"quantity": "absorbance", "average": average})
        models = {product: known[product] for product in config.all_products}
        setup = Setup(Config.model_construct(lines={_NAME: config}), {_NAME: models})
        self._pipeline = Pipeline(db)
        with transaction(db):
            save_line_state(db, _NAME, encode_line(SavedLine(recording.state)))
            for name, array in recording.arrays.items():
                HeldArrays(db, _NAME).hold(name, array)
            started = self._pipeline.start(setup, self._now)
        self._events: list[AlarmEvent] = [logged.event for logged in started.events]

    @property
    def _line(self) -> RunningLine:
        return self._pipeline.lines[_NAME]

    def take(self, steps: Sequence[Step]) -> None:
        """The steps are of one kind."""
        if scans := [step for step in steps if isinstance(step, Scan)]:
            self._change(lambda: self._take_scans(scans))
        for step in steps:
            if not isinstance(step, Scan):
                self._change(lambda: self._advance(step.time))  # noqa: B023 - it is called at once
                # Such as acknowledging an alarm that this trial never raised.
                with suppress(InputError):
                    self._carry_out(step)

    def finish(self) -> Outcome:
        self._change(lambda: self._line.end_group(self._now))
        self._change(lambda: self._line.monitor.checks.end_run(self._now))
        self._change(lambda: self._tick(self._now.steady, connected=False))
        self._note(self._pipeline.settle(_NAME, self._now))
        line, analytes = self._line, []
        stored = StoredLabValues(self._db, _NAME)
        values = stored.of_period(-inf, inf)
        for name, product in line.monitor.products.items():
            own = {value.number for value in values if value.product == name}
            seen = self._seen_by(product.model, values) if product.analytes else set()
            for watch in product.analytes.values():
                every = stored.pairs(watch.calibration.predictor, watch.analyte.name, len(values))
                assessed = assess(every, watch.calibration.expected)
                pairs = [pair for pair in assessed.pairs if pair.number in own]
                fair = [pair for pair in pairs if pair.number not in seen]
                others = [pair for pair in pairs if pair.number in seen]
                analytes.append(
                    AnalyteOutcome(name, product.model, watch.analyte, fair, others, watch.accuracy)
                )
        present = [alarm for alarm in line.monitor.alarms if alarm.present]
        return Outcome(
            self._trial.name,
            self._start,
            self._now.wall,
            self._spectra,
            values,
            self._events,
            present,
            analytes,
        )

    def _seen_by(self, model: Model, values: Sequence[LabValue]) -> set[int]:
        """The numbers of the lab values whose samples this model was made from."""
        samples = [each for each in self._samples if len(each.absorbance) == len(model.axis)]
        spectra = np.reshape([each.absorbance for each in samples], (-1, len(model.axis)))
        known = recognise(spectra, model.provenance.fingerprints)
        times = {sample.time for sample in compress(samples, known)}
        return {
            value.number
            for value in values
            if value.spectra
            and times & {value.sampled_at, results.arrival(self._db, value.first_result)}
        }

    def _change(self, work: Callable[[], None]) -> None:
        def change() -> Committed:
            work()
            return Committed(self._now)

        self._note(self._pipeline.change([_NAME], self._now, change))

    def _note(self, committed: Committed) -> None:
        self._events += [logged.event for logged in committed.events]
        self._spectra.update(result.status for result in committed.results)

    def _take_scans(self, scans: Sequence[Scan]) -> None:
        def arrival(index: int) -> Now:
            time, spectrum = scans[index]
            self._hasten_tick()
            # A backlog shows that the instrument went on scanning during the pause.
            self._advance(time, connected=spectrum.waited_s < inf)
            if spectrum.sample_id or (spectrum.time or time) <= self._lab_reach:
                self._tick_soon()
            return self._now

        spectra = [scan.spectrum for scan in scans]
        if not self._trial.config.judges_every_scan:  # then its results skip numbers
            spectra = [replace(spectrum, seq=None) for spectrum in spectra]
        self._line.take_spectra(spectra, arrival)
        self._hasten_tick()

    def _carry_out(self, step: Order | Switch) -> None:
        if isinstance(step, Switch):
            if step.product in self._line.monitor.products.keys() - self._trial.models:
                activate = Activate(step.model.id, step.product, allow_change=True)
                self._note(self._pipeline.execute(_NAME, activate, self._now, step.model))
            return
        self._note(self._pipeline.execute(_NAME, step.command, self._now))
        config, latest = self._trial.config, StoredSamples(self._db, _NAME).last_sampling()
        self._lab_reach = latest - config.transport_delay_s + config.window_s / 2
        self._tick_soon()

    def _advance(self, time: float, *, connected: bool = True) -> None:
        if self._complete:
            while self._next_tick < time:
                self._tick(self._next_tick, connected=connected)
        elif self._last_tick + _CALM_TICK_S < time:
            self._tick(time, connected=False)
        self._now = Now(time, max(time, self._now.steady))

    def _tick(self, time: float, *, connected: bool) -> None:
        self._now, self._last_tick = Now(time, time), time
        self._line.tick(self._now, connected=connected)
        monitor = self._line.monitor
        quiet_s = time - max(monitor.recent.result_at, self._start)
        self._next_tick = time + max(_CALM_TICK_S, _SHARE_OF_SILENCE * quiet_s)
        if quiet_s <= monitor.settings.no_spectra_s:
            self._hasten_tick()
        else:
            self._next_tick = min(self._next_tick, monitor.next_deadline(self._now) + _TICK_S / 2)

    def _hasten_tick(self) -> None:
        """To when the monitor next needs one."""
        monitor = self._line.monitor
        if monitor.is_waiting():
            self._tick_soon()
        self._next_tick = min(self._next_tick, monitor.next_deadline(self._now) + _TICK_S / 2)

    def _tick_soon(self) -> None:
        self._next_tick = min(self._next_tick, max(self._last_tick + _TICK_S, self._now.steady))
