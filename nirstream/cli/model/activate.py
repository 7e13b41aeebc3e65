from pathlib import Path
from typing import Any

import click

from nirstream.cli.line_options import allow_change_option, change_options, product_option, send


@click.command()
@click.argument("model_path", metavar="MODEL", type=click.Path(dir_okay=False, path_type=Path))
@product_option
@allow_change_option
@change_options
def command(model_path: Path, config_path: Path, line: str | None, **fields: Any) -> None:
    """Score with MODEL from the next spectrum on, without a restart.

    It stays active over restarts, until a rollback or a change to the configured model file.
    """
    from nirstream.formats.model_file import load_model
    from nirstream.monitor.commands import Activate

    model = load_model(model_path)
    send(config_path, line, Activate(model.id, **fields), model)
