from math import isfinite
from pathlib import Path
from typing import Any

import click

from nirstream.cli.line_options import change_options, config_option, product_option, send


@click.group()
def command() -> None:
    """Set a line's maintenance state, product, batch, bias and sigma, or rename it."""


@command.command()
@click.argument("switch", type=click.Choice(["on", "off"]))
@change_options
def maintenance(switch: str, config_path: Path, line: str | None, **audit: Any) -> None:
    """In maintenance, spectra stay out of the statistics and raise no alarms."""
    from nirstream.monitor.commands import SetState

    send(config_path, line, SetState(maintenance=switch == "on", **audit))


@command.command()
@click.argument("product")
@change_options
def product(product: str, config_path: Path, line: str | None, **audit: Any) -> None:
    """Name the product of the spectra that do not name their own."""
    from nirstream.config.loading import load_config
    from nirstream.monitor.commands import SetState

    config = load_config(config_path)
    product = config.lines[config.line(line)].product_to_order(product)
    send(config_path, line, SetState(product=product, **audit))


@command.command()
@click.argument("name")
@change_options
def batch(name: str, config_path: Path, line: str | None, **audit: Any) -> None:
    """End the batch, and start the one called NAME. With "" no other starts."""
    from nirstream.monitor.commands import SetState

    send(config_path, line, SetState(batch=name.strip(), **audit))


@command.command("accept-white")
@change_options
def accept_white(config_path: Path, line: str | None, **audit: Any) -> None:
    """Say that the white reference is right, though it differs sharply from the one before."""
    from nirstream.monitor.commands import AcceptWhite

    send(config_path, line, AcceptWhite(**audit))


@command.command()
@click.argument("analyte")
@click.option("--bias", type=float, required=True, help="Added to the predictions: lab less line.")
@click.option("--slope", default=1.0, help="Multiplies them first.")
@product_option
@change_options
def adjust(config_path: Path, line: str | None, **fields: Any) -> None:
    """Correct ANALYTE at once, with a new model that `model rollback` takes back. It needs --why.

    While spectral_drift is raised, as after a lamp change, it also accepts the changed spectra.
    """
    from nirstream.monitor.commands import Adjust

    if not isfinite(fields["bias"] + fields["slope"]):
        raise click.UsageError("--bias and --slope must be finite numbers")
    send(config_path, line, Adjust(**fields))


@command.command("adopt-sigma")
@click.argument("analyte")
@product_option
@change_options
def adopt_sigma(config_path: Path, line: str | None, **fields: Any) -> None:
    """Base ANALYTE's limits and intervals on the line's own lab pairs, 20 or more."""
    from nirstream.monitor.commands import AdoptSigma

    send(config_path, line, AdoptSigma(**fields))


@command.command()
@change_options
def vouch(config_path: Path, line: str | None, **audit: Any) -> None:
    """After a restore, say that nothing has drifted or been repaired since the backup."""
    from nirstream.monitor.commands import Vouch

    send(config_path, line, Vouch(**audit))


@command.command()
@click.argument("old")
@click.argument("new")
@config_option
def rename(old: str, new: str, config_path: Path) -> None:
    """Carry a line's records over to its new name in the configuration. Stop the daemon first."""
    from nirstream.config.loading import load_config
    from nirstream.pipeline.stored_line import part_with_line

    part_with_line(load_config(config_path), old, new)
    click.echo(f"{new} has the models, lab values, alarms and results of {old}")


@command.command()
@click.argument("old")
@config_option
def retire(old: str, config_path: Path) -> None:
    """Say that a line which has left the configuration lives on under no other name."""
    from nirstream.config.loading import load_config
    from nirstream.pipeline.stored_line import part_with_line

    part_with_line(load_config(config_path), old, None)
    click.echo(f"{old} is retired. Its records stay")
