"""Options shared by the commands that work on a configuration's lines."""

import os
from collections.abc import Callable
from datetime import datetime, time, tzinfo
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from nirstream.cli.printing import plain
from nirstream.errors import InputError

if TYPE_CHECKING:
    from nirstream.model.model import Model
    from nirstream.monitor.commands import Command

F = TypeVar("F", bound=Callable[..., object])

config_option = click.option(
    "-c",
    "--config",
    "config_path",
    type=click.Path(dir_okay=False, path_type=Path),
    envvar="NIRSTREAM_CONFIG",
    default="/etc/nirstream/nirstream.yaml",
    show_default=True,
    show_envvar=True,
    help="The configuration file.",
)
line_option = click.option("--line", help="The line, unless there is only one.")
product_option = click.option("--product", help="The product, if the line has several.")


def _login() -> str:
    return next(filter(None, map(os.environ.get, ("SUDO_USER", "USER"))), _account())


def _account() -> str:
    import pwd  # Windows has none, and `nirstream --help` must work there for the sake of `send`

    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return f"uid {os.getuid()}"


def signed(command: "Command") -> "Command":
    """With who really ran it, whatever name `--by` gives."""
    from msgspec.structs import replace

    login, account = _login(), _account()
    return replace(command, user=login if login == account else f"{login} as {account}")


def change_options(function: F) -> F:
    """The configuration and line to change, and who does it and why, for the audit trail."""
    for option in (
        click.option("--why", default="", help="The reason, for the audit trail."),
        click.option("--by", default=_login, help="Your name.  [default: your login]"),
        line_option,
        config_option,
    ):
        function = option(function)
    return function


allow_change_option = click.option(
    "--allow-change",
    is_flag=True,
    help="Accept another axis, other units or fewer analytes. Whoever reads the results must know.",
)


def period_options(function: F) -> F:
    form = "A date or a time, as 2027-01-02 or 2027-01-02T08:00; local unless it has an offset."
    function = click.option("--until", help="The end, which is left out.")(function)
    return click.option("--since", help=form)(function)


def read_period(since: str | None, until: str | None, zone: tzinfo | None) -> tuple[float, float]:
    """In epoch seconds, and endless where no end is given. No zone means this computer's."""
    from nirstream.formats.times import localise

    def read(text: str, option: str) -> float:
        try:
            moment = datetime.fromisoformat(text)
            if zone and moment.time() != time.min:  # a day starts even if its midnight is skipped
                moment = localise(moment, zone)
            return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
        except InputError:
            raise
        except (ValueError, OverflowError):
            problem = f"{text!r} is not of the form 2027-01-02 or 2027-01-02T08:00"
            raise click.BadParameter(problem, param_hint=option) from None

    return read(since, "--since") if since else -inf, read(until, "--until") if until else inf


def send(
    config_path: Path, line: str | None, command: "Command", model: "Model | None" = None
) -> None:
    """Has a command carried out, and prints what came of it."""
    from nirstream.service.web.client import carry_out

    outcome = carry_out(config_path, line, [signed(command)], model)[0]
    click.echo(plain(outcome))
