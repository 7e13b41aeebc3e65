from pathlib import Path
from typing import Any

import click

from nirstream.cli.line_options import allow_change_option, change_options, product_option, send


@click.command()
@product_option
@allow_change_option
@change_options
def command(config_path: Path, line: str | None, **fields: Any) -> None:
    """Go back to the model that was active before this one."""
    from nirstream.monitor.commands import Rollback

    send(config_path, line, Rollback(**fields))
