from pathlib import Path
from typing import Any

import click

from nirstream.cli.line_options import change_options, product_option, send


@click.group()
def command() -> None:
    """Set a line's maintenance state, product and sigma."""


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
    from nirstream.monitor.product_watch import product_named

    config = load_config(config_path)
    product = product_named(product, config.lines[config.line(line)].all_products)
    send(config_path, line, SetState(product=product, **audit))


@command.command("adopt-sigma")
@click.argument("analyte")
@product_option
@change_options
def adopt_sigma(config_path: Path, line: str | None, **fields: Any) -> None:
    """Base ANALYTE's limits and intervals on the line's own lab pairs, 20 or more."""
    from nirstream.monitor.commands import AdoptSigma

    send(config_path, line, AdoptSigma(**fields))
