import signal
from pathlib import Path

import click

from nirstream.cli.line_options import config_option


@click.command()
@config_option
def command(config_path: Path) -> None:
    """Run the daemon. SIGHUP reloads the configuration and models."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # a reload during start-up must not end it

    from nirstream.service.lifecycle import run
    from nirstream.service.logs import start_logging

    start_logging()
    run(config_path)
