from pathlib import Path
from typing import TYPE_CHECKING

import click

from nirstream.cli.printing import show_compiling
from nirstream.cli.status_output import accuracy_text, health_text, value_text

if TYPE_CHECKING:
    from nirstream.monitor.status import LineStatus


@click.command()
@click.option(
    "--port", type=click.IntRange(1, 65535), help="The page's port.  [default: a free one]"
)
@click.option(
    "--duration",
    type=click.FloatRange(0, min_open=True),
    default=90,
    show_default=True,
    metavar="SECONDS",
    help="How long the line runs. The story repeats every 90 seconds.",
)
@click.option(
    "--files",
    "example",
    type=click.Path(file_okay=False, path_type=Path),
    help="Run nothing, but write its spectra and a first configuration into this folder.",
)
def command(port: int | None, duration: float, example: Path | None) -> None:
    """Watch a line foul and recover, with nothing to set up."""
    if example:
        from nirstream.simulator.example import write_example

        for path in write_example(example):
            click.echo(f"Wrote {path}")
        return
    click.echo(
        "Real:      the spectra and lab values (minced meat, measured by Tecator), the fit,\n"
        "           an MQTT broker on 127.0.0.1, and the daemon.\n"
        "Simulated: the conveyor, the lab's pace, and the film on the window.\n\n"
        "Loading the libraries."
    )
    show_compiling()
    import asyncio
    import signal
    from tempfile import TemporaryDirectory

    from nirstream.simulator.demo import fit_tecator, run_demo

    click.echo("Fitting a model of fat.")
    model, test = fit_tecator()
    fat = model.analytes[0]
    click.echo(
        f"It uses {len(fat.channels)} of {len(model.axis)} channels, with a cross-validated error "
        f"of {fat.error:.2f} %. The conveyor carries the set's {len(test)} test samples.\n\n"
        "Starting the broker and the daemon."
    )
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    with TemporaryDirectory(prefix="nirstream-demo-") as folder:
        asyncio.run(run_demo(Path(folder), model, test, port, duration, _tell, _show))


def _tell(text: str) -> None:
    click.secho(f"\n{text}", bold=True)


def _show(second: int, line: "LineStatus") -> None:
    fat = line.products[0].analytes[0]
    alarms = click.style(" ".join(alarm.alarm for alarm in line.alarms if alarm.active), fg="red")
    row = f"{second:3} s  fat {value_text(fat):>15}  {accuracy_text(fat):36}"
    click.echo(f"{row}  {health_text(line.health)}  {alarms}")
