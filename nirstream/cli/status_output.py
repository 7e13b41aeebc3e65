"""Printing the state of running lines."""

from math import floor, log10
from typing import TYPE_CHECKING

import click

from nirstream.cli.printing import plain, print_table

if TYPE_CHECKING:
    from nirstream.monitor.checks.records import StandardStatus
    from nirstream.monitor.shadow import ShadowStatus
    from nirstream.monitor.status import AlarmStatus, AnalyteStatus, CollectedStatus, LineStatus

_COLOURS = {"good": "green", "maintenance_required": "blue", "failure": "red"}


def health_text(health: str) -> str:
    return click.style(health.replace("_", " "), fg=_COLOURS.get(health, "yellow"), bold=True)


def value_text(analyte: "AnalyteStatus") -> str:
    """To the second digit of the interval."""
    if analyte.value is None:
        return "none"
    digits = max(1 - floor(log10(analyte.interval)), 0)
    return f"{analyte.value:.{digits}f} +- {analyte.interval:.{digits}f} {analyte.unit}".strip()


def accuracy_text(analyte: "AnalyteStatus") -> str:
    from nirstream.model.figures import figure, signed_figure

    if not (known := analyte.accuracy):
        return "RMSE unknown"
    return (
        f"RMSE {figure(known.rmse)} (limit {figure(known.rmse_limit)}), "
        f"bias {signed_figure(known.bias, 2)}"
    )


def collected_text(analyte: "CollectedStatus") -> str:
    from nirstream.model.figures import figure

    text = f"Collecting {analyte.name}: {analyte.samples:,} sample"
    if analyte.samples != 1:
        text += "s"
    if analyte.low is None or analyte.high is None:
        return text
    return (
        f"{text} from {figure(analyte.low, 4)} to {figure(analyte.high, 4)} {analyte.unit}".strip()
    )


def shadow_texts(shadow: "ShadowStatus") -> list[str]:
    from nirstream.model.figures import signed_figure
    from nirstream.monitor.moments import clock_text

    where = f" of {shadow.product}" if shadow.product else ""
    texts = [f"In the shadow{where} since {clock_text(shadow.since)}: model {shadow.model}."]
    for each in shadow.analytes:
        texts.append(f"  {each.conclusion}")
        if (own := each.candidate) and (other := each.active):
            texts.append(
                f"  Its bias is {signed_figure(own.bias, 2)} against "
                f"{signed_figure(other.bias, 2)}, and it finds {own.unfamiliar} of those samples "
                f"unfamiliar against {other.unfamiliar}."
            )
    if shadow.seen:
        texts.append(f"  Left out, as one of the models was made from them: {shadow.seen} samples.")
    return texts


def standard_text(standard: "StandardStatus") -> str:
    from nirstream.model.figures import figure, signed_figure
    from nirstream.monitor.moments import clock_text

    moves = [
        f"{each.product} {each.analyte} {signed_figure(each.move or 0, 2)} "
        f"(limit {figure(each.limit or 0, 2)})".strip()
        for each in standard.moves
    ]
    return (
        f"Standard {standard.name}: {standard.outcome}. Checked {clock_text(standard.checked)}"
        f"{': ' if moves else ''}{', '.join(moves)}. The next is due "
        f"{'now' if standard.overdue else 'by ' + clock_text(standard.due)}."
    )


def print_alarm(line: str, alarm: "AlarmStatus", indent: str = "") -> None:
    from nirstream.monitor.moments import clock_text

    where = " ".join(filter(None, (line, alarm.product, alarm.analyte)))
    when = f"until {clock_text(alarm.shelved_until)}" if alarm.shelved_until else ""
    when = when or (f"since {clock_text(alarm.since)}" if alarm.since else "")
    name = click.style(alarm.alarm, fg="red" if alarm.active else None, bold=True)
    click.echo(f"{indent}{name} on {plain(where)}: {alarm.severity}, {alarm.state} {when}")
    for text in filter(None, (alarm.message, alarm.advice if alarm.present else "")):
        click.echo(f"{indent}  {plain(text)}")


def print_line(line: "LineStatus") -> None:
    click.echo(f"{line.name}: {health_text(line.health)}. {plain(line.reason)}".rstrip(". "))
    rows, notes = [["analyte", "prediction", "health", "lab pairs", "accuracy", "model"]], []
    for product in line.products:
        for analyte in product.analytes:
            name, health = (
                f"{product.name} {analyte.name}".strip(),
                analyte.health.replace("_", " "),
            )
            if analyte.indicative:
                health += " (indicative)"
            pairs, accuracy = str(analyte.pairs), accuracy_text(analyte)
            rows.append([name, value_text(analyte), health, pairs, accuracy, product.model])
            if analyte.value is not None and analyte.reason not in ("", line.reason):
                notes.append(f"{name}: {analyte.reason}")
            if analyte.outlier_pairs:
                notes.append(
                    f"{name}: pairs of outliers stay out of its accuracy ({analyte.outlier_pairs})."
                )
    if len(rows) > 1:
        print_table(rows, text_columns=(0, 2, 4, 5))
    notes += map(collected_text, line.collecting)
    for shadow in line.shadows:
        notes += shadow_texts(shadow)
    notes += map(standard_text, line.checks)
    if request := line.sample_request:
        notes.append(f"Take a sample for the lab. {request.message}")
    for note in notes:
        click.echo(f"  {plain(note)}")
    counts = ", ".join(f"{count:,} {what}" for what, count in line.counts.items())
    click.echo(f"  Messages: {counts or 'none'}")
    for alarm in line.alarms:
        print_alarm(line.name, alarm, indent="  ")
    click.echo()
