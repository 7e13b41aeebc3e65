"""A line's stored history as a recording: its spectra, and the journal's commands among them."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from heapq import merge
from itertools import chain
from math import inf
from pathlib import Path

import numpy as np

from nirstream.errors import InputError
from nirstream.model.axis import same_axis
from nirstream.model.model import Model
from nirstream.monitor import commands
from nirstream.monitor.analyte_watch import AnalyteState
from nirstream.monitor.line_monitor import LineState
from nirstream.monitor.product_watch import ProductState
from nirstream.monitor.records import Spectrum, clock_text
from nirstream.pipeline.activation import Models
from nirstream.pipeline.running_line import SavedLine, decode_line, saved_line
from nirstream.replay.recording import Order, Recording, Scan, Step, Switch
from nirstream.store import past
from nirstream.store.database import FILE_NAME, reading
from nirstream.store.lines import line_state


@dataclass(frozen=True, slots=True)
class Reach:
    """The part of a period whose spectra are there to be replayed.

    `lost` results before it have lost their spectra. Before `results_since`, even those are gone.
    """

    start: float
    end: float
    lost: int
    results_since: float | None


def active_models(state_dir: Path, line: str, files: Mapping[str, Model]) -> dict[str, Model]:
    """Each product's, which is its configured file's until the line has run."""
    if not (state_dir / FILE_NAME).exists():
        return dict(files)
    with reading(state_dir) as db:
        choices, stored = decode_line(line_state(db, line)).models, Models(db)
        return {
            product: stored[choices[product].active] if product in choices else model
            for product, model in files.items()
        }


def stored_recording(
    db: sqlite3.Connection, line: str, files: Mapping[str, Model], since: float, until: float
) -> tuple[Recording, Reach]:
    """What arrived in a period. `files` are the models of products that had none at its start."""
    saved, models = saved_line(db, line), Models(db)
    period, kept_from = past.serials(db, since, until), past.first_spectrum(db)
    span = range(max(period.start, kept_from), period.stop)
    lost = past.count_results(db, line, range(period.start, min(kept_from, period.stop))).total()
    oldest = past.results_reach(db)
    gone = oldest if oldest is not None and since < oldest else None
    rows = past.results(db, line, span)
    if (first := next(rows, None)) is None:
        raise InputError(
            "the raw spectra of this period have aged out; a larger storage.budget_gb keeps more"
            if lost or gone
            else f"no spectrum of {line} arrived in this period"
            + (f", which starts at {clock_text(since)}" if since > 0 else "")
        )
    start = first.received if lost or gone else since

    switches, state, at_start = _Switches(models), LineState(), dict(files)
    orders: list[tuple[float, Step]] = []
    for entry in past.journal(db, line, until):
        step = switches.follow(entry) or _order(db, entry)
        # The line's first model is no switch, and the replay begins after it.
        if isinstance(step, Switch) and (entry.time < start or entry.after_result < first.serial):
            at_start[step.product] = step.model
        elif entry.time < start:
            _carry_over(entry.command, saved, state)
        elif entry.after_result < period.stop:
            orders.append((entry.after_result + 0.5, step))

    active = {product: models[choice.active] for product, choice in saved.models.items()}
    scans = _scans(chain([first], rows), models, active)
    steps = (step for _, step in merge(scans, orders, key=lambda placed: placed[0]))
    reach = Reach(first.received, past.arrival(db, span[-1]), lost, gone)
    return Recording(steps, at_start, state, complete=True), reach


class _Switches:
    """Follows the journal's activations and rollbacks, which name a model only in part."""

    def __init__(self, models: Models) -> None:
        self._models = models
        self._used: dict[str, list[str]] = {}

    def follow(self, entry: past.Entry) -> Switch | None:
        command = entry.command
        if not isinstance(command, commands.Activate | commands.Rollback):
            return None
        product = command.product or ""
        if command.by != "configuration":
            typed = product.strip().casefold()
            named = (name for name in reversed(self._used) if typed in ("", name.casefold()))
            product = next(named, product)
        used = self._used.setdefault(product, [])
        used[:] = [*used, command.model] if isinstance(command, commands.Activate) else used[:-1]
        return Switch(entry.time, product, self._models[used[-1]])


def _order(db: sqlite3.Connection, entry: past.Entry) -> Order:
    command = entry.command
    if isinstance(command, commands.ConfirmLab) and command.number and not command.sample_id:
        return Order(entry.time, command, past.lab_value(db, command.number))
    return Order(entry.time, command)


def _carry_over(command: commands.Command, saved: SavedLine, state: LineState) -> None:
    """What a command from before the replay leaves in force."""
    if isinstance(command, commands.SetState):
        conveyor = state.conveyor
        conveyor.signal = command.belt or conveyor.signal
        if command.product is not None:
            conveyor.ordered_product = command.product
        if command.maintenance is not None:
            conveyor.maintenance = command.maintenance
    elif isinstance(command, commands.AdoptSigma):
        for product, known in saved.monitor.products.items():
            analytes = state.products.setdefault(product, ProductState()).analytes
            for name, analyte in known.analytes.items():
                if name.casefold() == command.analyte.casefold():
                    analytes[name] = AnalyteState(adopted=analyte.adopted)


def _scans(
    rows: Iterable[past.StoredResult], models: Models, active: Mapping[str, Model]
) -> Iterator[tuple[float, Step]]:
    """Each with its serial. A spectrum states its axis only where that has changed since."""
    axes = {}
    for row in rows:
        values, axis, fault = None, None, row.reason
        if row.absorbance is not None:
            if row.model not in axes:
                then, now = models[row.model].positions, active[row.product].positions
                axes[row.model] = None if same_axis(then, now) else then
            values, axis, fault = np.frombuffer(row.absorbance, "<f4"), axes[row.model], ""
        elif row.status == "no_product":
            values = np.empty(0)  # it fitted no model, which on an empty belt is no fault
        elif not fault:
            continue  # it has aged out this very moment
        time = None if row.time == row.received else row.time
        backlog = not row.live and (row.timed or time is None)
        spectrum = Spectrum(
            values, row.id, time, row.seq, row.sample_id, row.product, row.belt or None, axis, fault
        )
        yield row.serial, Scan(row.received, spectrum, inf if backlog else 0.0)
