from pathlib import Path

import click

from nirstream.cli.data_options import EXISTING_FILE, NEW_FILE, check_outputs
from nirstream.cli.line_options import config_option, line_option, product_option
from nirstream.cli.model_output import without_data_option, write_model
from nirstream.cli.printing import say


@click.command(short_help="Write a line's active model to a file, or copy a file without its data.")
@click.argument("model_file", type=EXISTING_FILE, metavar="[MODEL]", required=False)
@click.option("--output", "-o", type=NEW_FILE, required=True, help="The model file to write.")
@without_data_option
@config_option
@line_option
@product_option
def command(
    model_file: Path | None,
    output: Path,
    without_data: bool,
    config_path: Path,
    line: str | None,
    product: str | None,
) -> None:
    """Write MODEL again, or else the line's active model with its adjustments."""
    from nirstream.config.loading import load_config
    from nirstream.formats.model_file import load_model
    from nirstream.pipeline.evidence import active_model, check_not_configured
    from nirstream.store import database

    if model_file:
        check_outputs([output], [model_file])
        model = load_model(model_file)
    else:
        config = load_config(config_path)
        name = config.line(line)
        check_outputs([output], [config_path, config.state_dir / database.FILE_NAME])
        check_not_configured(output, config)
        with database.reading(config.state_dir) as db:
            model = active_model(db, name, config.lines[name].product_meant(product))
    say(write_model(model, output, without_data))
