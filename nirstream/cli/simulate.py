from pathlib import Path

import click

from nirstream.cli.data_options import EXISTING, EXISTING_FILE, Reading, reading_options

# Each fault's size unless one is given.
_FAULTS = {
    "fouling": 1.0,
    "narrow-band": 1.0,
    "lamp-fade": 1.0,
    "wavelength-shift": 1.0,
    "frozen": 1.0,
    "garbled": 0.5,
    "dropped": 0.1,
    "clock": -1.0,
    "lab-bias": 1.0,
}
_POSITIVE = click.FloatRange(0, 1e9, min_open=True)


@click.command(short_help="Play spectra from files to a broker, with faults on request.")
@click.argument("data", nargs=-1, required=True, type=EXISTING)
@click.option("-c", "--config", type=EXISTING_FILE, help="Take the broker and topics from here.")
@click.option("--host", help="Or name the broker.")
@click.option("--port", type=click.IntRange(1, 65535), default=1883, show_default=True)
@click.option("--username", help="Log in as this user: the daemon's may not publish spectra.")
@click.option("--password-file", type=EXISTING_FILE, help="That user's password.")
@click.option("--line", help="The line to play to.")
@click.option("--rate", type=_POSITIVE, default=1.0, show_default=True, help="Spectra a second.")
@click.option(
    "--count", type=click.IntRange(0), help="Spectra in all; 0 for ever.  [default: each row]"
)
@click.option("--scans", type=click.IntRange(1), default=1, help="Spectra of each row in turn.")
@click.option("--lab", "analytes", multiple=True, metavar="COLUMN", help="Send it as lab values.")
@click.option(
    "--lab-every", type=click.IntRange(1), default=1, metavar="N", help="Of every Nth row."
)
@click.option("--lab-delay", type=click.FloatRange(0, 1e9), default=0.0, metavar="SECONDS")
@click.option("--fault", "faults", multiple=True, metavar="KIND[=SIZE]")
@click.option("--fault-after", type=click.FloatRange(0), default=0.0, metavar="SECONDS")
@click.option("--float32", "binary", is_flag=True, help="Send bare float32 rather than JSON.")
@reading_options(references=True)
def command(
    data: tuple[Path, ...],
    config: Path | None,
    host: str | None,
    port: int,
    username: str | None,
    password_file: Path | None,
    line: str | None,
    rate: float,
    count: int | None,
    scans: int,
    analytes: tuple[str, ...],
    lab_every: int,
    lab_delay: float,
    faults: tuple[str, ...],
    fault_after: float,
    binary: bool,
    reading: Reading,
) -> None:
    """Play the spectra in DATA to a broker, in nirstream's own payloads.

    A daemon takes them for real, so use a line that is not in production.

    \b
    Faults, with their default size:
      fouling=1           a band a tenth as high as the spectrum
      narrow-band=1       as fouling, but narrower and elsewhere
      lamp-fade=1         about half the light
      wavelength-shift=1  in channels
      frozen              one spectrum over and over
      garbled=0.5         the share of messages that are cut short
      dropped=0.1         the share that is never sent
      clock=-1            the instrument's clock, in hours
      lab-bias=1          added to each lab value
    """
    import asyncio

    from nirstream.config.loading import load_config
    from nirstream.config.schema import LineConfig, Mqtt
    from nirstream.formats.payloads.encoding import axis_fields
    from nirstream.service.mqtt.broker import Broker
    from nirstream.simulator.conveyor import Conveyor, Fault, play

    if config and not host:
        loaded = load_config(config)
        line = loaded.line(line)
        mqtt, settings = loaded.mqtt, loaded.lines[line]
    elif host and line and not config:
        mqtt, settings = Mqtt(host=host, port=port), LineConfig.model_construct()
    else:
        raise click.UsageError("give either --config, or --host and --line")
    if (quantity := settings.quantity) == "counts":
        raise click.UsageError(f"{line} takes counts, which the simulator does not send")
    if username:
        login = {"username": username, "password": None, "password_file": password_file}
        mqtt = mqtt.model_copy(update=login)

    def fault(text: str) -> Fault:
        kind, _, given = text.partition("=")
        size = _FAULTS[click.Choice(list(_FAULTS)).convert(kind, None, None)]
        size = click.FloatRange(-1e4, 1e4)(given) if given else size
        return Fault(kind, lambda second: size if second >= fault_after else 0)

    table = reading.read(data, analytes)
    if not table.spectra.size:
        raise click.UsageError(f"{table.source} holds no spectra")
    conveyor = Conveyor(
        spectra=table.spectra,
        # A line without a model has no other way to learn it.
        axis={} if settings.model or not settings.collect else axis_fields(table),
        references={name: table.numbers(name) for name in analytes},
        quantity=table.quantity or quantity or "absorbance",
        scans_per_s=rate,
        scans_per_sample=scans,
        lab_every=lab_every,
        lab_delay_s=lab_delay,
        faults=[fault(text) for text in faults],
        binary=binary or settings.format == "float32",
    )
    count = len(table) * scans if count is None else count
    topics = {"spectrum": settings.topic(line, "spectrum"), "lab": settings.topic(line, "lab")}
    click.echo(f"Playing {count or 'endless'} spectra to {topics['spectrum']}, {rate:g} a second")
    asyncio.run(play(conveyor, Broker(mqtt), topics, count))
