from pathlib import Path
from typing import TYPE_CHECKING

import click

from nirstream.cli.line_options import config_option
from nirstream.cli.printing import say

if TYPE_CHECKING:
    from nirstream.service.mqtt.probe import Heard


@click.command()
@config_option
@click.option("--broker", "connect", is_flag=True, help="Also connect and subscribe.")
@click.option(
    "--listen",
    type=click.FloatRange(0, 86400),
    is_flag=False,
    flag_value=10,
    metavar="[SECONDS]",
    help="Also show what arrives on each topic, and whether it fits.  [10 seconds]",
)
@click.option("--notify", is_flag=True, help="Also send a test message by each route.")
@click.option("--reloaded", is_flag=True, help="Fail if the daemon refused its last reload.")
def command(
    config_path: Path, connect: bool, listen: float | None, notify: bool, reloaded: bool
) -> None:
    """Check the configuration and models. It is safe beside a running daemon."""
    import asyncio

    from nirstream.config.setup import load_setup
    from nirstream.model.axis import describe_axis
    from nirstream.pipeline.stored_line import active_models, check_against_state, sees_state
    from nirstream.service.checking import check_control_systems
    from nirstream.service.mqtt import probe
    from nirstream.service.mqtt.broker import Broker
    from nirstream.service.outputs.notifications import Notice, open_routes
    from nirstream.service.warming import warm_up
    from nirstream.service.web.client import await_reload

    setup = load_setup(config_path)
    warm_up(setup)
    broker, senders = Broker(setup.config.mqtt), open_routes(setup.config.notifications)
    check_against_state(setup)
    for line, files in setup.models.items():
        for product, model in (active_models(setup, line) if sees_state(setup) else files).items():
            if not model.analytes:
                collected = ", ".join(setup.config.lines[line].collect)
                say(f"{line} {product}".strip() + f": no model yet, collecting {collected}")
                continue
            spectra = f"{model.quantity} on {describe_axis(model.positions)}"
            what = f"{', '.join(model.names)} from {spectra}"
            if (file := files[product]).analytes and file.id != model.id:
                what += f". It was activated in place of the configured {file.id}"
            say(f"{line} {product}".strip() + f": model {model.id}, {what}")
    for sentence in check_control_systems(setup):
        say(sentence)
    say(f"{config_path} is valid")
    if reloaded:
        await_reload(setup.config)

    fine = True
    if connect or listen:
        topics, limits = asyncio.run(probe.listen(setup, broker, listen or 0))
        say(f"The broker at {broker} accepts the connection and the subscriptions")
        fine = all([_show(heard) for heard in topics if listen])  # noqa: C419 - each one prints
        for limit in limits:
            say(f"LIMITED: {limit}")
        fine &= not limits
    if notify and not senders:
        raise click.UsageError("the configuration has no notifications")
    for name, sender in senders.items() if notify else ():
        sent = sender.send(Notice("nirstream test", "This route works. No alarm is raised."))
        say(f"Route {name}: {'sent a test message' if sent else 'FAILED to send'}")
        fine &= sent
    if not fine:
        raise click.ClickException("not everything is in order: see above")


def _show(heard: "Heard") -> bool:
    """True if all is well. Only spectra can be expected within seconds."""
    latest = f". Latest: {heard.latest}" if heard.latest else ""
    say(f"{heard.topic}: {heard.messages:,} messages{latest}")
    for fault, count in heard.faults.most_common():
        say(f"  {count:,} DO NOT FIT: {fault}")
    if heard.example:
        say(f"  One began: {heard.example}")
    silent = heard.kind == "spectrum" and not heard.messages
    if silent:
        say("  NO SPECTRA. Check the topic, the instrument, and the broker's permissions")
    return not (heard.faults or silent)
