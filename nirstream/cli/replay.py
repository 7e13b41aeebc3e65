from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from nirstream.cli.data_options import EXISTING, EXISTING_FILE, Reading, reading_options
from nirstream.cli.line_options import (
    config_option,
    line_option,
    period_options,
    product_option,
    read_period,
)
from nirstream.cli.printing import print_json, print_notes, progress_bar

if TYPE_CHECKING:
    from nirstream.replay.recording import Outcome, Recording, Trial
    from nirstream.replay.trials import ReplayedLine

_FOR_HISTORY = "since", "until"
_FOR_TABLES = "lab", "time_column", "date_order", "interval", *Reading._fields


@click.command(short_help="Try a model or other limits on past spectra and lab values.")
@click.argument("data", nargs=-1, type=EXISTING)
@click.option(
    "--model", "model_paths", multiple=True, type=EXISTING_FILE, help="A model to try. Repeatable."
)
@click.option(
    "--with-config",
    "other_path",
    type=EXISTING_FILE,
    help="A changed copy of the configuration, to try its limits.",
)
@config_option
@line_option
@product_option
@period_options
@click.option("--json", "as_json", is_flag=True, help="Print every event and figure as JSON.")
@click.option("--lab", type=EXISTING_FILE, help="A table of lab values for DATA.")
@click.option("--time-column", metavar="COLUMN", help="The tables' times, if the name is unusual.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read 01/02/2027.")
@click.option(
    "--interval",
    type=click.FloatRange(0.001, 86400),
    default=1.0,
    metavar="SECONDS",
    help="Between the spectra of a table without times.  [default: 1]",
)
@reading_options(references=False)
def command(
    data: tuple[Path, ...],
    model_paths: tuple[Path, ...],
    other_path: Path | None,
    config_path: Path,
    line: str | None,
    product: str | None,
    since: str | None,
    until: str | None,
    as_json: bool,
    **table_options: Any,
) -> None:
    """Run a line's stored history, or the tables DATA, through the monitor again.

    The alarms and statistics of each candidate stand beside those of the active model and limits.
    Nothing is changed or published. With tables and --model, no configuration is needed.

    \b
    nirstream replay --model candidate.json --since 2027-01-02
    nirstream replay --with-config tighter.yaml
    nirstream replay scans.csv --lab lab.csv --model fat.json
    """
    source = click.get_current_context().get_parameter_source
    for name in _FOR_HISTORY if data else _FOR_TABLES:
        if source(name) is ParameterSource.COMMANDLINE:
            only = "stored history" if data else "tables"
            raise click.UsageError(f"--{name.replace('_', '-')} applies only to {only}")

    from nirstream.cli import replay_output
    from nirstream.formats.model_file import load_model
    from nirstream.replay.trials import bare_line, configured_line, plan_trials

    models = {str(path): load_model(path) for path in model_paths}
    configured = source("config_path") is not ParameterSource.DEFAULT or other_path or line
    if data and not (models or configured or config_path.exists()):
        raise click.UsageError("give a --model to replay the tables with, or a configuration (-c)")
    if data and models and not configured:
        subject = bare_line(model_paths[0], next(iter(models.values())))
    else:
        subject = configured_line(config_path, line)
    product = subject.config.product_meant(product) if data or models or product else ""
    trials = plan_trials(subject, product, models, other_path)
    if data:
        outcomes, notes, dated = _replay_tables(subject, product, trials, data, **table_options)
    else:
        (outcomes, notes), dated = _replay_history(subject, trials, since, until), True
    notes += replay_output.doubts(outcomes)
    if as_json:
        print_notes(notes)
        print_json(replay_output.document(outcomes, notes))
    else:
        replay_output.print_outcomes(outcomes, notes, dated=dated)


def _replay_history(
    line: ReplayedLine, trials: Sequence[Trial], since: str | None, until: str | None
) -> tuple[list[Outcome], list[str]]:
    from nirstream.cli.replay_output import describe_reach
    from nirstream.replay.from_store import stored_recording
    from nirstream.store.database import reading

    assert line.state_dir
    period = read_period(since, until, line.config.time_zone)
    with reading(line.state_dir) as db:
        recording, reach = stored_recording(db, line.name, line.files, *period)
        outcomes = _run(recording, trials, reach.start, reach.end)
    return outcomes, describe_reach(reach, outcomes[0].spectra.total())


def _replay_tables(
    line: ReplayedLine,
    product: str,
    trials: Sequence[Trial],
    data: Sequence[Path],
    *,
    reading: Reading,
    lab: Path | None,
    time_column: str | None,
    date_order: Any,
    interval: float,
) -> tuple[list[Outcome], list[str], bool]:
    """The outcomes, notes on them, and whether the tables have dates."""
    from dataclasses import replace
    from datetime import UTC

    from nirstream.pipeline.lab_import import lab_analytes
    from nirstream.replay.from_tables import TimeFormat, timeline

    models = [line.active[product], *(t.models[product] for t in trials if product in t.models)]
    analytes = lab_analytes([(product, model) for model in models], line.config)
    reading = reading._replace(resample=reading.resample or line.config.resample)
    table = reading.read(data, [analyte.name for analyte in analytes], models[0].target)
    form = TimeFormat(time_column, date_order, line.config.time_zone or UTC, interval)
    tables, config, notes = timeline(table, lab, analytes, form), line.config, []
    print_notes(tables.notes)
    if lab and line.state_dir is None and tables.window_s > config.window_s:
        config = config.model_copy(update={"window_s": tables.window_s})
        trials = [replace(trial, config=config) for trial in trials]
        notes.append(f"Spectra are far apart, so the pairing window is {config.window_s:.0f} s.")
    recording = tables.recording(product, line.active, config)
    return _run(recording, trials, tables.times.min(), tables.times.max()), notes, tables.dated


def _run(recording: Recording, trials: Sequence[Trial], start: float, end: float) -> list[Outcome]:
    from nirstream.replay.runner import replay

    with progress_bar("Replaying") as show:
        return replay(
            recording, trials, show and (lambda time: show(int(time - start), int(end - start)))
        )
