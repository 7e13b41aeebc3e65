from pathlib import Path

import click

from nirstream.cli.line_options import config_option
from nirstream.cli.printing import plain, print_json
from nirstream.cli.status_output import print_line


@click.command()
@config_option
@click.option("--line", "name", help="Only this line.")
@click.option("--json", "as_json", is_flag=True, help="Print everything as JSON.")
def command(config_path: Path, name: str | None, as_json: bool) -> None:
    """Show the running daemon's lines at a glance."""
    from msgspec.structs import replace

    from nirstream.config.loading import load_config
    from nirstream.service.web.client import fetch_status

    config = load_config(config_path)
    status = fetch_status(config)
    if name:
        name = config.line(name)
        status = replace(status, lines=[line for line in status.lines if line.name == name])
    if as_json:
        print_json(status)
        return
    for line in status.lines:
        print_line(line)
    if status.storage:
        click.echo(f"Storage: {status.storage}")
    if status.outbox:
        click.echo(f"{status.outbox:,} results are waiting to be published")
    if status.reload_error:
        click.secho(f"The last reload was refused: {plain(status.reload_error)}", fg="red")
