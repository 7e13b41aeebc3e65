"""Printing the state of lines. Users' text stays text: no markup, and no control characters."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from nirstream.service.status import AlarmStatus, AnalyteStatus

_COLOURS = {"good": "green", "maintenance_required": "blue", "failure": "red"}


def plain(text: object) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def print_rows(header: Sequence[str], rows: Iterable[Sequence[object]], indent: str = "") -> None:
    cells = [list(header), *([plain("" if c is None else c) for c in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for number, row in enumerate(cells):
        text = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        click.secho(indent + text.rstrip(), bold=number == 0)


def health_text(health: str) -> str:
    return click.style(health.replace("_", " "), fg=_COLOURS.get(health, "yellow"), bold=True)


def value_text(analyte: "AnalyteStatus") -> str:
    """To the second digit of the interval."""
    from math import floor, log10

    if analyte.value is None:
        return "none"
    digits = max(1 - floor(log10(analyte.interval)), 0)
    return f"{analyte.value:.{digits}f} +- {analyte.interval:.{digits}f} {analyte.unit}".strip()


def print_alarm(line: str, alarm: "AlarmStatus", indent: str = "") -> None:
    from nirstream.monitor.records import clock_text

    where = " ".join(filter(None, (line, alarm.product, alarm.analyte)))
    when = f"until {clock_text(alarm.shelved_until)}" if alarm.shelved_until else ""
    when = when or (f"since {clock_text(alarm.since)}" if alarm.since else "")
    name = click.style(alarm.alarm, fg="red" if alarm.active else None, bold=True)
    click.echo(f"{indent}{name} on {plain(where)}: {alarm.severity}, {alarm.state} {when}")
    for text in filter(None, (alarm.message, alarm.advice if alarm.present else "")):
        click.echo(f"{indent}  {plain(text)}")
