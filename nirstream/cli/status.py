from pathlib import Path

import click

from nirstream.cli.line_options import config_option
from nirstream.cli.terminal import health_text, plain, print_alarm, print_rows, value_text


@click.command()
@config_option
@click.option("--json", "as_json", is_flag=True, help="Print everything as JSON.")
def command(config_path: Path, as_json: bool) -> None:
    """Show the running daemon's lines at a glance."""
    import msgspec

    from nirstream.config.loading import load_config
    from nirstream.service.client import fetch_status

    status = fetch_status(load_config(config_path))
    if as_json:
        click.echo(msgspec.json.format(msgspec.json.encode(status)).decode())
        return
    for line in status.lines:
        click.echo(f"{line.name}: {health_text(line.health)}. {plain(line.reason)}".rstrip(". "))
        print_rows(
            ["analyte", "prediction", "lab pairs", "accuracy", "model"],
            [
                [
                    f"{product.name} {analyte.name}".strip(),
                    value_text(analyte),
                    analyte.pairs,
                    f"RMSE {a.rmse:.3g} (limit {a.rmse_limit:.3g}), bias {a.bias:+.3g}"
                    if (a := analyte.accuracy)
                    else "unknown",
                    product.model,
                ]
                for product in line.products
                for analyte in product.analytes
            ],
            indent="  ",
        )
        counts = ", ".join(f"{count:,} {what}" for what, count in line.counts.items())
        click.echo(f"  Messages: {counts or 'none'}")
        for alarm in line.alarms:
            print_alarm(line.name, alarm, indent="  ")
        click.echo()
    if status.storage:
        click.echo(f"Storage: {status.storage}")
    if status.outbox:
        click.echo(f"{status.outbox:,} results are waiting to be published")
    if status.reload_error:
        click.secho(f"The last reload was refused: {plain(status.reload_error)}", fg="red")
