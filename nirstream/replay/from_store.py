"""A line's stored history as a recording: its spectra, and the journal's commands among them."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from heapq import merge
from itertools import chain
from math import inf

import numpy as np
from msgspec.structs import replace

from nirstream.errors import InputError
from nirstream.model.arrays import Floats
from nirstream.model.blank import lies_on, stated_axis
from nirstream.model.model import Model
from nirstream.monitor import commands
from nirstream.monitor.checks.standards import rewound
from nirstream.monitor.line_state import LineState
from nirstream.monitor.moments import Now, clock_text
from nirstream.monitor.spectrum import Spectrum
from nirstream.pipeline.saved_line import SavedLine, saved_line
from nirstream.replay.recording import Order, Recording, SampleSpectrum, Scan, Step, Switch
from nirstream.store import journal, results
from nirstream.store.activations import activations
from nirstream.store.checks import StoredChecks
from nirstream.store.lab_values import StoredLabValues
from nirstream.store.models import Models
from nirstream.store.spectra import first_kept, pair_spectrum


@dataclass(frozen=True, slots=True)
class Reach:
    """The part of a period whose spectra are there to be replayed.

    `lost` results before it have lost their spectra. Before `results_since`, even those are gone.
    """

    start: float
    end: float
    lost: int
    results_since: float | None


def stored_recording(
    db: sqlite3.Connection, line: str, files: Mapping[str, Model], since: float, until: float
) -> tuple[Recording, Reach]:
    """What arrived in a period. `files` are the models of products that had none at its start."""
    saved, models = saved_line(db, line), Models(db)
    period, kept_from = results.serials(db, since, until), first_kept(db)
    span = range(max(period.start, kept_from), period.stop)
    lost = results.count_results(db, line, range(period.start, min(kept_from, period.stop))).total()
    oldest = results.results_reach(db)
    gone = oldest if oldest is not None and since < oldest else None
    rows = results.stored_results(db, line, span)
    if (first := next(rows, None)) is None:
        raise InputError(
            "the raw spectra of this period have aged out; a larger storage.budget_gb keeps more"
            if lost or gone
            else f"no spectrum of {line} arrived in this period"
            + (f", which starts at {clock_text(since)}" if since > 0 else "")
        )
    start = first.received if lost or gone else since

    switches, state, at_start = activations(db, line), LineState(), dict(files)
    orders: list[tuple[float, Step]] = []
    for entry in journal.entries(db, line, until):
        step: Step
        if entry.number in switches:
            product, model = switches[entry.number]
            step = Switch(entry.time, saved.renamed.get(product, product), models[model])
        else:
            step = _order(entry, StoredLabValues(db, line))
        # The line's first model is no switch, and the replay begins after it.
        if isinstance(step, Switch) and (entry.time < start or entry.after_result < first.serial):
            at_start[step.product] = step.model
        elif entry.time < start:
            _carry_over(entry, saved, state)
        elif entry.after_result < period.stop:
            orders.append((entry.after_result + 0.5, step))

    active = {product: models[choice.active] for product, choice in saved.models.items()}
    scans = _scans(chain([first], rows), models, active, saved.renamed)
    steps = (step for _, step in merge(scans, orders, key=lambda placed: placed[0]))
    reach = Reach(first.received, results.arrival(db, span[-1]), lost, gone)
    samples = _samples(db, line, since)
    arrays = _carry_over_baselines(StoredChecks(db, line), saved, state, start)
    return Recording(steps, at_start, state, complete=True, samples=samples, arrays=arrays), reach


def _samples(db: sqlite3.Connection, line: str, since: float) -> list[SampleSpectrum]:
    """The spectra that the line keeps with its pairs, and that a recalibration has learnt from."""
    found = {}
    # A composite, or a backlog's sample, was taken before its spectra arrived.
    for value in StoredLabValues(db, line).of_period(since - commands.MAX_COMPOSITE_S, inf):
        if value.sampled_at and (mean := pair_spectrum(db, value)) is not None:
            found[value.sample, value.spectra] = SampleSpectrum(value.sampled_at, mean)
    return list(found.values())


def _order(entry: journal.JournalEntry, values: StoredLabValues) -> Order:
    """A lab value has another number in a replay, and so is named by its sample."""
    command = entry.command
    if isinstance(command, commands.OnSample) and command.number:
        if command.near is None and (value := values.get(command.number)):
            command = replace(
                command, sample_id=value.sample_id, near=value.sampled_at, analyte=value.analyte
            )
        command = replace(command, number=None)
    return Order(entry.time, command)


def _carry_over(entry: journal.JournalEntry, saved: SavedLine, state: LineState) -> None:
    """What a command from before the replay leaves in force."""
    command = entry.command
    if isinstance(command, commands.SetState):
        state.signals.set(command, Now(entry.time, entry.time))
    elif isinstance(command, commands.AdoptSigma):
        for analyte, standings in saved.monitor.standings.items():
            for predictor, standing in standings.items():
                if analyte.casefold() == command.analyte.casefold():
                    state.standing(analyte, predictor).adopted = standing.adopted


def _carry_over_baselines(
    past: StoredChecks, saved: SavedLine, state: LineState, start: float
) -> dict[str, Floats]:
    """Those that were set before the replay and still hold. Returns their arrays."""
    arrays: dict[str, Floats] = {}
    for key, standard in saved.monitor.checks.standards.items():
        if standard.baseline_time < start:
            state.checks.standards[key], own = rewound(standard, past, start)
            arrays |= own
    return arrays


def _scans(
    rows: Iterable[results.StoredResult],
    models: Models,
    active: Mapping[str, Model],
    renamed: Mapping[str, str],
) -> Iterator[tuple[float, Step]]:
    """Each with its serial. A spectrum states its axis only where that has changed since."""
    axes = {}
    for row in rows:
        values, axis, fault = None, None, row.reason
        product = renamed.get(row.product, row.product)
        if row.absorbance is not None and row.standard:
            values, axis = np.frombuffer(row.absorbance, "<f4"), stated_axis(models[row.model])
        elif row.absorbance is not None:
            if row.model not in axes:
                then, now = models[row.model], active[product].positions
                axes[row.model] = None if lies_on(then, now) else stated_axis(then)
            values, axis, fault = np.frombuffer(row.absorbance, "<f4"), axes[row.model], ""
        elif row.status == "no_product":
            values = np.empty(0)  # it fitted no model, which on an empty belt is no fault
        elif not fault:
            continue  # it has aged out this very moment
        time = None if row.time == row.received else row.time
        backlog = not row.live and (row.timed or time is None)
        spectrum = Spectrum(
            values=values,
            id=row.id,
            time=time,
            seq=row.seq,
            sample_id=row.sample_id,
            product=product,
            belt=row.belt or None,
            axis=axis,
            fault=fault,
            standard=row.standard,
            waited_s=inf if backlog else 0.0,
        )
        yield row.serial, Scan(row.received, spectrum)
