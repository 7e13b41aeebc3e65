"""Bringing a line's saved state into line with the configuration, at a start or a reload."""

import sqlite3
from collections.abc import Iterator, Mapping
from zlib import crc32

import numpy as np

from nirstream.config.schema import Config, LineConfig
from nirstream.config.setup import Setup
from nirstream.errors import InputError
from nirstream.model.axis import describe_axis
from nirstream.monitor.commands import Activate, Configure, SetState
from nirstream.monitor.moments import Now
from nirstream.monitor.reference_state import ReferenceState
from nirstream.pipeline.activation import follow_files, refusal_of
from nirstream.pipeline.renaming import check_new_lines, follow_products
from nirstream.pipeline.running_line import RunningLine
from nirstream.pipeline.saved_line import SavedLine, decode_line
from nirstream.store.lines import line_state, set_retired, take_restored_mark
from nirstream.store.models import Models


def check_setup(db: sqlite3.Connection, setup: Setup) -> None:
    """Raises InputError for whatever the lines' past forbids. It changes nothing."""
    check_new_lines(db, setup)
    models = Models(db)
    for name, config in setup.config.lines.items():
        saved = decode_line(line_state(db, name))
        follow_products(saved, setup.models[name], config, models)
        for product, file in setup.models[name].items():
            choice = saved.models.get(product)
            if choice and (refusal := refusal_of(file, product, choice, config, models)):
                raise InputError(f"lines.{name}: {refusal}")


def start_line(
    db: sqlite3.Connection,
    models: Models,
    setup: Setup,
    name: str,
    saved: SavedLine,
    earlier: RunningLine | None,
    now: Now,
) -> RunningLine:
    """`earlier` is the line as it has run until now. A refused model file stops no line."""
    config, files = setup.config.lines[name], setup.models[name]
    for model in files.values():
        models.add(model)
        for analyte in model.provenance.no_good:  # an activated model may share its predictor
            if predictor := model.predictors.get(analyte):
                saved.monitor.standing(analyte, predictor).no_good = True
    follow_products(saved, files, config, models)
    if not config.products:  # it will not hear of changes, so the last order soon means nothing
        saved.monitor.signals.ordered_product = ""
        saved.heard.pop("product", None)
    activations = follow_files(saved.models, files, config, models)
    restored = take_restored_mark(db, name)
    references = saved.monitor.references
    if config.quantity != "counts" or (restored and not references.doubt):
        saved.monitor.references = ReferenceState()
    elif restored:  # a backup's references may have been replaced, but its doubt stands
        references.dark_time = references.white_time = None
    line = RunningLine(name, config, saved, db, models, now, files)
    for activation in activations:
        command = Activate(activation.new, activation.product, by="configuration", source="daemon")
        line.record_activation(command, activation, now)
    _record_settings(line, now)
    if earlier:
        line.monitor.take_over(earlier.monitor)
    line.monitor.start(now)
    _free_signals(line, setup.config, now)
    set_retired(db, name, False)
    if restored:
        _distrust_the_past(line, models, now)
    return line


def _free_signals(line: RunningLine, config: Config, now: Now) -> None:
    """A control system that may no longer write could never switch its own off."""
    signals = line.saved.monitor.signals
    for source in dict.fromkeys([*signals.maintenance, *signals.standards]):
        if source in ("modbus", "opcua") and source not in config.plc_writers:
            line.execute(
                SetState(maintenance=False, standard="", by="configuration", source=source), now
            )


def _distrust_the_past(line: RunningLine, models: Models, now: Now) -> None:
    """A backup knows nothing of the signals, drifts and repairs that came after it."""
    saved = line.saved
    for choice in saved.models.values():
        for id in choice.used:
            for analyte, predictor in models[id].predictors.items():
                saved.monitor.standing(analyte, predictor).restored_at = now.wall
    saved.heard.clear()
    line.monitor.checks.want_all("the line was restored from a backup", now)
    line.execute(SetState(product="", batch="", by="restore", source="daemon"), now)


def _record_settings(line: RunningLine, now: Now) -> None:
    before, settings = line.saved.settings, _settings(line.config)
    line.saved.settings = settings
    if before is None or before == settings:
        return
    changes = {
        key: (before.get(key), settings.get(key))
        for key in before | settings
        if before.get(key) != settings.get(key)
    }
    outcome = "; ".join(
        f"{key} changed from {old or 'its default'} to {new or 'its default'}"
        for key, (old, new) in changes.items()
    )
    line.record(Configure(changes, by="configuration", source="daemon"), outcome, now)


def _settings(config: LineConfig) -> dict[str, str]:
    """By dotted key. Model files are left out, since each activation has an entry of its own."""
    paths = {"model": True, "products": {"__all__": {"model"}}}
    dump = config.model_dump(mode="json", exclude_defaults=True, exclude=paths)  # type: ignore[arg-type]
    if config.axis:  # the state is written at every commit, and so must stay small
        axis = np.array(config.axis)
        dump["axis"] = f"{describe_axis(axis)} (checksum {crc32(axis.data):08x})"
    return dict(_flattened(dump, ""))


def _flattened(section: Mapping[str, object], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in section.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", f"{value:.15g}" if isinstance(value, float) else str(value)
