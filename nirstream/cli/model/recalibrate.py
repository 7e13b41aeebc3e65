from __future__ import annotations

import shlex
from math import floor, isfinite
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
from nirstream.cli.model_output import without_data_option, write_model
from nirstream.cli.printing import print_json, print_notes, print_table, say

if TYPE_CHECKING:
    from nirstream.calibration.inputs import CalibrationSet
    from nirstream.calibration.repair.recalibration import Recalibration
    from nirstream.calibration.repair.remedies import Remedy
    from nirstream.pipeline.evidence import Evidence


def _remedy(_context: click.Context, _option: click.Parameter, name: str | None) -> Remedy | None:
    """By its first word, so that `slope` needs no quotes."""
    remedies: tuple[Remedy, ...] = ("none", "bias", "slope and bias", "refit")
    spelt = (name or "").lower().replace("-", " ")
    found = next((each for each in remedies if spelt in (each, each.split()[0])), None)
    if name is not None and not found:
        raise click.BadParameter(f"{name!r} is not one of bias, slope, refit or none")
    return found


@click.command(short_help="Repair or grow the active model from the line's lab values.")
@click.option("--output", "-o", type=NEW_FILE, help="The file.  [default: candidate-ID.json]")
@config_option
@line_option
@product_option
@period_options
@click.option(
    "--remedy",
    callback=_remedy,
    metavar="NAME",
    help="bias, slope (and bias), refit or none.  [default: the best, if any is needed]",
)
@click.option("--this-line-only", is_flag=True, help="Take no pairs of lines that share the model.")
@click.option(
    "--data",
    type=EXISTING,
    multiple=True,
    help="The calibration's table.  [default: the data that the model keeps]",
)
@click.option("--group", metavar="COLUMN", help="Its column that names replicates, as for fit.")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@click.option("--jobs", "-j", default=1, metavar="N", help="Parallel jobs; -1 is one a core.")
@without_data_option
@reading_options(references=True)
def command(
    output: Path | None,
    config_path: Path,
    line: str | None,
    product: str | None,
    since: str | None,
    until: str | None,
    remedy: Remedy | None,
    this_line_only: bool,
    data: tuple[Path, ...],
    group: str | None,
    as_json: bool,
    jobs: int,
    without_data: bool,
    reading: Reading,
) -> None:
    """Write a candidate model from the stored pairs: by default, those since the drift began.

    A bias, slope and bias, and a refit with the original data are compared by cross-validation.
    With --remedy refit, the model learns all of its new pairs even if it needs no repair.
    The line keeps its model until `nirstream model activate`.
    """
    if not data and any(reading):
        raise click.UsageError("the options for reading tables need --data")
    if jobs == 0:
        raise click.BadParameter("must not be 0", param_hint="--jobs")

    from nirstream.calibration.from_table import set_for
    from nirstream.calibration.kept import kept_data
    from nirstream.calibration.original_data import find_original
    from nirstream.calibration.repair.growing import with_kept_pairs
    from nirstream.calibration.repair.recalibration import recalibrate
    from nirstream.config.loading import load_config
    from nirstream.formats.times import format_time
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
    lines = {name: settings} if this_line_only else config.lines
    with database.reading(config.state_dir) as db:
        evidence = gather_evidence(db, lines, name, chosen, *period)

    model = evidence.model
    original = kept = kept_data(model)
    if data:
        table = set_for(model, reading.read(data, model.names, model.target.whole), group)
        original = with_kept_pairs(model, table, kept) if kept and kept.paired else table
    elif not kept:
        file = settings.all_products[chosen].model
        original = find_original(model, [Path.cwd(), (file or config_path).parent], group)
    if original:
        check_outputs([output], [Path(original.source)])
    if evidence.lost:
        print_notes([f"{evidence.lost} lab values are left out: their spectra had aged out"])
    outcome = recalibrate(
        model,
        evidence.samples,
        evidence.lab,
        origins=evidence.origins,
        latest=evidence.latest,
        averaged=evidence.averaged,
        alarmed=evidence.alarmed,
        original=original,
        remedy=remedy,
        jobs=jobs,
    )
    if outcome.unlike:
        print_notes([f"{outcome.unlike} samples are left out: unlike the line's present spectra"])
    written = ""
    if outcome.candidate:
        output = output or Path(f"candidate-{outcome.candidate.id}.json")
        written = write_model(outcome.candidate, output, without_data)
    if as_json:
        print_notes(written.splitlines()[1:])
        print_json(_document(evidence, outcome, output))
        return
    _print(evidence, outcome, original)
    if written:
        say(written)
    if any(each.corrects and not each.fault for each in outcome.repairs):
        source = click.get_current_context().get_parameter_source("config_path")
        where = ["-c", str(config_path)] if source is ParameterSource.COMMANDLINE else []
        where += ["--line", name] if line else []
        where += ["--product", chosen] if chosen else []
        arguments = shlex.join([str(output), *where])
        replay = ["replay", *where, "--model", str(output)]
        if isfinite(start := evidence.since - settings.window_s / 2 - settings.transport_delay_s):
            replay += ["--since", format_time(floor(start)).replace(".000", "")]
        say("Try it on the coming lab values, or see its past alarms. Then put it to work:\n")
        say(f"  nirstream model shadow {arguments}")
        say(f"  nirstream {shlex.join(replay)}")
        say(f"  nirstream model activate {arguments} --why REASON")


def _print(evidence: Evidence, outcome: Recalibration, original: CalibrationSet | None) -> None:
    from nirstream.model.figures import padded_figure
    from nirstream.monitor.moments import clock_text
    from nirstream.reports.description import title

    span = (
        f" since {clock_text(evidence.since)} ({evidence.reason})"
        if isfinite(evidence.since)
        else ""
    )
    own = sum(origin.recent and not origin.other_line for origin in evidence.origins)
    say(f"Model {evidence.model.id}: {own} paired samples{span}")
    for line in dict.fromkeys(filter(None, (origin.other_line for origin in evidence.origins))):
        if line in outcome.pooled:
            say(f"Those of {line} are pooled with them: it shares the model, and errs alike.")
        else:
            say(f"{line} shares the model but is not seen to err alike: its pairs serve a refit.")
    if original:
        pairs = f" ({original.paired} from pairs)" if original.paired else ""
        say(f"Calibration data: {original.source}, {len(original.ids)} spectra{pairs}")
    else:
        say(
            "No refit is tried: the model came without its calibration data. Give them with "
            "--data, and with --rows or --reference as for its fit."
        )
    for repair in outcome.repairs:
        say(f"\n{title(repair.analyte)}: {repair.verdict}")
        if repair.errors:
            gain = (
                f"chosen, with an expected gain of {repair.gain:.0%}" if repair.gain else "chosen"
            )
            rows = [
                [remedy, padded_figure(error), gain if remedy == repair.remedy else ""]
                for remedy, error in repair.errors.items()
            ]
            print_table([["Remedy", "Cross-validated RMSE", ""], *rows], text_columns=(0, 2))
    say(f"\n{outcome.verdict}")
    if outcome.added:
        say(f"Samples added to the calibration's data: {outcome.added}.")
    if left := outcome.new - outcome.added:
        say(f"Samples that the calibration has yet to learn: {left}. --remedy refit adds them.")


def _document(evidence: Evidence, outcome: Recalibration, output: Path | None) -> dict[str, object]:
    from nirstream.formats.times import format_time

    return {
        "active": evidence.model.id,
        "model": outcome.candidate and outcome.candidate.id,
        "file": outcome.candidate and str(output),
        "since": format_time(evidence.since) if isfinite(evidence.since) else None,
        "verdict": outcome.verdict,
        "screening_renewed": outcome.screening_renewed,
        "pooled": list(outcome.pooled),
        "samples_added": outcome.added,
        "samples_not_added": outcome.new - outcome.added,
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
