from pathlib import Path

import click

from nirstream.cli.line_options import config_option


@click.command(short_help="Copy the database while the daemon runs.")
@click.argument("target", type=click.Path(path_type=Path))
@config_option
def command(target: Path, config_path: Path) -> None:
    """Copy the database to TARGET, consistently, while the daemon runs.

    The copy holds the models and all state. In a folder, it is named after the time.
    """
    import time

    from nirstream.config.loading import load_config
    from nirstream.store.backup import backup

    if target.is_dir():
        target /= time.strftime("nirstream-%Y%m%dT%H%M%SZ.db", time.gmtime())
    backup(load_config(config_path).state_dir, target)
    click.echo(f"Wrote {target} ({target.stat().st_size / 1e6:,.1f} MB)")
