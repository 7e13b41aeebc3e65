from pathlib import Path
from typing import Any

import click

from nirstream.cli.line_options import change_options, config_option, product_option, send
from nirstream.cli.status_output import print_alarm

_analyte_option = click.option("--analyte", help="Only this analyte's alarm.")


@click.group()
def command() -> None:
    """List, acknowledge and shelve alarms."""


@command.command("list")
@config_option
def list_alarms(config_path: Path) -> None:
    """Show the alarms that are not normal. `nirstream export alarms` has their history."""
    from nirstream.config.loading import load_config
    from nirstream.service.web.client import fetch_status

    lines = fetch_status(load_config(config_path)).lines
    for line in lines:
        for alarm in line.alarms:
            print_alarm(line.name, alarm)
    if not any(line.alarms for line in lines):
        click.echo("No alarms")


@command.command()
@click.argument("alarm")
@product_option
@_analyte_option
@change_options
def acknowledge(config_path: Path, line: str | None, **fields: Any) -> None:
    """Say that ALARM has been seen. It stays until its cause is gone."""
    from nirstream.monitor.commands import Acknowledge

    _check(fields["alarm"])
    send(config_path, line, Acknowledge(**fields))


@command.command()
@click.argument("alarm")
@click.option("--hours", type=click.FloatRange(0, 168), required=True, help="0 takes it off.")
@product_option
@_analyte_option
@change_options
def shelve(config_path: Path, line: str | None, hours: float, **fields: Any) -> None:
    """Silence ALARM for a time. The line's status still shows its cause."""
    from nirstream.monitor.commands import Shelve

    _check(fields["alarm"])
    send(config_path, line, Shelve(duration_s=hours * 3600, **fields))


def _check(alarm: str) -> None:
    from nirstream.monitor.alarms.kinds import KINDS

    if alarm not in KINDS:
        raise click.BadParameter(f"the alarms are {', '.join(KINDS)}", param_hint="ALARM")
