from __future__ import annotations

import shlex
from math import floor, inf
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from nirstream.cli.data_options import EXISTING, NEW_FILE, Reading, check_outputs, reading_options
from nirstream.cli.line_options import (
    config_option,
    line_option,
    period_options,
    product_option,
    read_period,
)
from nirstream.cli.printing import print_json, print_notes, print_table, say

if TYPE_CHECKING:
    from nirstream.calibration.inputs import CalibrationSet
    from nirstream.calibration.repair.recalibration import Recalibration
    from nirstream.pipeline.evidence import Evidence


@click.command(short_help="Repair the active model from the line's lab values.")
@click.option("--output", "-o", type=NEW_FILE, help="The file.  [default: candidate-ID.json]")
@config_option
@line_option
@product_option
@period_options
@click.option(
    "--data",
    type=EXISTING,
    multiple=True,
    help="The original calibration data.  [default: the model's own, if unchanged]",
)
@click.option("--group", metavar="COLUMN", help="Its column that names replicates, as for fit.")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@click.option("--jobs", "-j", default=1, metavar="N", help="Parallel jobs; -1 is one a core.")
@reading_options(references=True)
def command(
    output: Path | None,
    config_path: Path,
    line: str | None,
    product: str | None,
    since: str | None,
    until: str | None,
    data: tuple[Path, ...],
    group: str | None,
    as_json: bool,
    jobs: int,
    reading: Reading,
) -> None:
    """Write a candidate model from the stored pairs: by default, those since the drift began.

    A bias, slope and bias, and a refit with the original data are compared by cross-validation.
    The line keeps its model until `nirstream model activate`.
    """
    if not data and any(reading):
        raise click.UsageError("the options for reading tables need --data")
    if jobs == 0:
        raise click.BadParameter("must not be 0", param_hint="--jobs")

    from nirstream.calibration.from_table import set_for
    from nirstream.calibration.kept import kept_data
    from nirstream.calibration.original_data import find_original
    from nirstream.calibration.repair.recalibration import recalibrate
    from nirstream.config.loading import load_config
    from nirstream.formats.model_file import save_model
    from nirstream.pipeline.evidence import check_not_configured, gather_evidence
    from nirstream.store import database

    config = load_config(config_path)
    name = config.line(line)
    settings = config.lines[name]
    chosen = settings.product_meant(product)
    database_path = config.state_dir / database.FILE_NAME
    check_outputs([output], [config_path, database_path, *data, reading.reference])
    if output:
        check_not_configured(output, config)
    period = read_period(since, until, settings.time_zone)
    with database.reading(config.state_dir) as db:
        evidence = gather_evidence(db, name, settings, chosen, *period)

    model = evidence.model
    original: CalibrationSet | None
    if data:
        original = set_for(model, reading.read(data, model.names, model.target.whole), group)
    else:
        file = settings.all_products[chosen].model
        folders = [Path.cwd(), file.parent if file else config_path.parent]
        original = kept_data(model) or find_original(model, folders, group)
    if original:
        check_outputs([output], [Path(original.source)])
    if evidence.lost:
        print_notes([f"{evidence.lost} lab values are left out: their spectra had aged out"])
    outcome = recalibrate(
        model,
        evidence.samples,
        evidence.lab,
        latest=evidence.latest,
        averaged=evidence.averaged,
        original=original,
        jobs=jobs,
    )
    if outcome.unlike:
        print_notes([f"{outcome.unlike} samples are left out: unlike the line's present spectra"])
    if outcome.candidate:
        output = output or Path(f"candidate-{outcome.candidate.id}.json")
        save_model(outcome.candidate, output)
    if as_json:
        print_json(_document(evidence, outcome, output))
        return
    _print(evidence, outcome, original)
    if outcome.candidate and all(each.fault for each in outcome.repairs if each.corrects):
        say(f"Wrote model {outcome.candidate.id} to {output}")
    elif outcome.candidate:
        from nirstream.formats.times import format_time

        source = click.get_current_context().get_parameter_source("config_path")
        where = ["-c", str(config_path)] if source is ParameterSource.COMMANDLINE else []
        if line:
            where += ["--line", name]
        if chosen:
            where += ["--product", chosen]
        start = format_time(
            floor(evidence.since - settings.window_s / 2 - settings.transport_delay_s)
        )
        replay = ["replay", *where, "--model", str(output), "--since", start.replace(".000", "")]
        say(f"Wrote model {outcome.candidate.id} to {output}. Try it, then put it to work:\n")
        say(f"  nirstream {shlex.join(replay)}")
        say(f"  nirstream model activate {shlex.join([str(output), *where])} --why REASON")


def _print(evidence: Evidence, outcome: Recalibration, original: CalibrationSet | None) -> None:
    from nirstream.monitor.moments import clock_text
    from nirstream.reports.description import number, title

    span = (
        f" since {clock_text(evidence.since)} ({evidence.reason})" if evidence.since < inf else ""
    )
    say(f"Model {evidence.model.id}: {len(evidence.samples)} paired samples{span}")
    if not original:
        named = evidence.model.provenance.data
        missing = f"{named} is gone or has changed" if named else "the model names no data"
        say(f"No refit is tried: {missing}. Give the calibration data with --data.")
    else:
        say(f"Calibration data: {original.source}, {len(original.ids)} spectra")
    for repair in outcome.repairs:
        say(f"\n{title(repair.analyte)}: {repair.verdict}")
        if repair.errors:
            gain = (
                f"chosen, with an expected gain of {repair.gain:.0%}" if repair.gain else "chosen"
            )
            rows = [
                [remedy, number(error), gain if remedy == repair.remedy else ""]
                for remedy, error in repair.errors.items()
            ]
            print_table([["Remedy", "Cross-validated RMSE", ""], *rows], text_columns=(0, 2))
    say(f"\n{outcome.verdict}")


def _document(evidence: Evidence, outcome: Recalibration, output: Path | None) -> dict[str, object]:
    from nirstream.formats.times import format_time

    return {
        "active": evidence.model.id,
        "model": outcome.candidate and outcome.candidate.id,
        "file": outcome.candidate and str(output),
        "since": format_time(evidence.since) if evidence.since < inf else None,
        "verdict": outcome.verdict,
        "screening_renewed": outcome.screening_renewed,
        "analytes": {
            repair.analyte.name: {
                "pairs": repair.pairs,
                "remedy": repair.remedy,
                "rmsecv": dict(repair.errors),
                "error": repair.analyte.error,
                "gain": repair.gain,
                "fault": repair.fault,
            }
            for repair in outcome.repairs
        },
    }
