from pathlib import Path
from typing import Any

import click

from nirstream.cli.line_options import change_options, send


@click.group()
def command() -> None:
    """Check the instrument on a stable standard. `status` shows what the checks found."""


@command.command()
@click.argument("name")
@change_options
def begin(name: str, config_path: Path, line: str | None, **audit: Any) -> None:
    """Take all scans as the standard NAME, until `end`. Do this before you put it in place."""
    from nirstream.monitor.commands import SetState

    if not name.strip():
        raise click.BadParameter("the standard needs a name", param_hint="NAME")
    send(config_path, line, SetState(standard=name.strip(), **audit))


@command.command()
@change_options
def end(config_path: Path, line: str | None, **audit: Any) -> None:
    """Judge the check, and take scans as product again. Take the standard away first."""
    from nirstream.monitor.commands import SetState

    send(config_path, line, SetState(standard="", **audit))


@command.command()
@click.argument("name", default="")
@change_options
def baseline(name: str, config_path: Path, line: str | None, **audit: Any) -> None:
    """Make the latest check of NAME its baseline: the standard is new, or the numbers are right."""
    from nirstream.monitor.commands import SetBaseline

    send(config_path, line, SetBaseline(name, **audit))


@command.command()
@click.argument("name")
@change_options
def retire(name: str, config_path: Path, line: str | None, **audit: Any) -> None:
    """Say that NAME is no longer in use. Its checks stay on record."""
    from nirstream.monitor.commands import RetireStandard

    send(config_path, line, RetireStandard(name, **audit))
