from pathlib import Path
from typing import Any

import click

from nirstream.cli.line_options import change_options, product_option, send


@click.command(short_help="Try a model on the coming lab values, publishing nothing.")
@click.argument(
    "model_path", metavar="[MODEL]", type=click.Path(dir_okay=False, path_type=Path), required=False
)
@click.option("--stop", is_flag=True, help="Take the candidate out of the shadow.")
@product_option
@change_options
def command(
    model_path: Path | None, stop: bool, config_path: Path, line: str | None, **fields: Any
) -> None:
    """Run MODEL in the shadow of the active model, until it is activated or stopped.

    `nirstream status` then shows the errors of both, on the lab values that come from now on.
    """
    if stop == (model_path is not None):
        raise click.UsageError("give either a MODEL or --stop")

    from nirstream.formats.model_file import load_model
    from nirstream.monitor.commands import Shadow

    model = load_model(model_path) if model_path else None
    send(config_path, line, Shadow(model.id if model else "", **fields), model)
