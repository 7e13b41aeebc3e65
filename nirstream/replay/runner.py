"""Running a line again on a temporary database, with a clock that follows its inputs.

The monitor, the pairing and the store are the daemon's. For speed, spectra are scored and stored
many at a time, though each is judged at its own time.
"""

import sqlite3
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from itertools import chain, groupby, islice
from math import inf

import msgspec

from nirstream.config.schema import Config
from nirstream.config.setup import Setup
from nirstream.errors import InputError
from nirstream.model.statistics import compare
from nirstream.monitor.alarms.machine import Alarms
from nirstream.monitor.commands import ConfirmLab
from nirstream.monitor.records import Now, Result
from nirstream.pipeline.pipeline import Pipeline
from nirstream.pipeline.running_line import Line, SavedLine
from nirstream.pipeline.scoring import score_spectra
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
from nirstream.store import past, results
from nirstream.store.database import temporary
from nirstream.store.lines import save_line_state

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
        runs = [
            _Run(stack.enter_context(closing(temporary())), recording, trial, first.time)
            for trial in trials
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
        known = {**recording.models, **trial.models}
        self._models = {product: known[product] for product in trial.config.all_products}
        self._start = self._last_tick = self._next_tick = start
        self._now = Now(start, start)
        self._serial = 0
        self._unstored: list[tuple[int, str, Result]] = []
        self._spectra: Counter[str] = Counter()
        self._lab_reach = -inf  # no later spectrum can pair by time with a value known so far
        self._wanted = False  # whether the monitor may ask for one of the unstored results
        db.execute("CREATE TRIGGER unkept BEFORE INSERT ON spectra BEGIN SELECT RAISE(IGNORE); END")
        save_line_state(db, _NAME, msgspec.json.encode(SavedLine(recording.state)))
        self._pipeline = Pipeline(db, self._setup(), self._now)

    @property
    def _line(self) -> Line:
        return self._pipeline.lines[_NAME]

    def take(self, steps: Sequence[Step]) -> None:
        """The steps are of one kind."""
        if scans := [step for step in steps if isinstance(step, Scan)]:
            with self._pipeline.transaction([_NAME], self._now):
                self._observe(scans)
            return
        for step in steps:
            with self._pipeline.transaction([_NAME], self._now):
                self._advance(step.time)
                if isinstance(step, Order):
                    self._execute(step)
            if (
                isinstance(step, Switch)
                and step.product in self._models.keys() - self._trial.models
            ):
                self._models[step.product] = step.model
                self._pipeline.configure(self._setup(), self._now)

    def finish(self) -> Outcome:
        line = self._line
        with self._pipeline.transaction([_NAME], self._now):
            self._tick(self._now.steady, connected=False)
            while line.history.unsettled():
                line.monitor.lab.settle(self._now)
        values = past.lab_values(self._db, _NAME, -inf, inf)
        held, analytes = {value.number for value in values if value.held}, []
        for name, product in line.monitor.products.items():
            for watch in product.analytes.values():
                pairs = line.history.pairs(name, product.model.id, watch.analyte.name, len(values))
                pairs = [pair for pair in pairs if pair.number not in held]
                overall = compare([pair.lab for pair in pairs], [pair.prediction for pair in pairs])
                analytes.append(
                    AnalyteOutcome(name, product.model, watch.analyte, overall, watch.accuracy)
                )
        return Outcome(
            self._trial.name,
            self._start,
            self._now.wall,
            self._spectra,
            values,
            [logged.event for logged in self._pipeline.events],
            [alarm for alarm in line.monitor.alarms if alarm.present],
            analytes,
        )

    def _setup(self) -> Setup:
        config = Config.model_construct(lines={_NAME: self._trial.config})
        return Setup(config, {_NAME: self._models})

    def _observe(self, scans: Sequence[Scan]) -> None:
        monitor = self._line.monitor
        alarms, conveyor = monitor.alarms, monitor.state.conveyor
        arrivals = [(scan.spectrum, scan.waited_s) for scan in scans]
        readings = score_spectra(arrivals, self._models, conveyor.ordered_product, "absorbance")
        for (time, spectrum, waited_s), reading in zip(scans, readings, strict=True):
            # A backlog shows that the instrument went on scanning during the pause.
            self._advance(time, connected=waited_s < inf)
            self._serial += 1
            changes = alarms.changes
            result = monitor.observe(reading, self._serial, self._now)
            self._unstored.append((self._serial, spectrum.id, result))
            self._spectra[result.status] += 1
            if spectrum.sample_id or result.distrust_from or result.time <= self._lab_reach:
                self._wanted = True
            if spectrum.sample_id and not (result.timed and result.live):
                self._store()  # it may have to be found by the time of its arrival
            if (
                self._wanted
                or alarms.changes != changes
                or conveyor.empty_since
                or _delayed(alarms)
            ):
                self._next_tick = min(self._next_tick, max(self._last_tick + _TICK_S, time))
        self._store()

    def _execute(self, order: Order) -> None:
        line, command = self._line, order.command
        if old := order.value:
            key = old.sample_id, old.sampled_at, old.analyte
            same = [v for v in line.history.held() if (v.sample_id, v.sampled_at, v.analyte) == key]
            command = ConfirmLab(number=same[0].number if same else None)
        with suppress(InputError):  # such as acknowledging an alarm that this trial never raised
            line.execute(command, self._now)
        self._note_lab_reach()

    def _store(self) -> None:
        results.add_results(self._db, _NAME, self._unstored, self._now.wall)
        self._line.unsettle([result for _, _, result in self._unstored], self._now)
        self._unstored = []

    def _note_lab_reach(self) -> None:
        config = self._trial.config
        latest = past.last_sampling(self._db, _NAME)
        self._lab_reach = latest - config.transport_delay_s + config.window_s / 2
        self._next_tick = min(self._next_tick, self._now.steady + _TICK_S)

    def _advance(self, time: float, *, connected: bool = True) -> None:
        if self._complete:
            while self._next_tick < time:
                self._tick(self._next_tick, connected=connected)
        elif self._last_tick + _CALM_TICK_S < time:
            self._tick(time, connected=False)
        self._now = Now(time, max(time, self._now.steady))

    def _tick(self, time: float, *, connected: bool) -> None:
        monitor = self._line.monitor
        if self._wanted:
            self._store()
            self._wanted = False
        self._now, self._last_tick = Now(time, time), time
        monitor.tick(self._now, connected=connected)
        quiet_s = time - max(monitor.recent.result_at, self._start)
        due = [
            time + max(_CALM_TICK_S, _SHARE_OF_SILENCE * quiet_s),
            monitor.recent.quiet_since + monitor.settings.no_spectra_s + _TICK_S / 2,
            *(alarm.shelved_until or inf for alarm in monitor.alarms),
        ]
        if quiet_s < monitor.settings.no_spectra_s and _delayed(monitor.alarms):
            due.append(time + _TICK_S)
        self._next_tick = min(moment for moment in due if moment > time)


def _delayed(alarms: Alarms) -> bool:
    """Whether one of them is waiting out its delay."""
    return any(alarm.changing_since is not None for alarm in alarms)
