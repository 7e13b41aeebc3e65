"""The options that state a pretreatment, shared by `fit` and `model import`."""

from __future__ import annotations

import re
from functools import wraps
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import click

from nirstream.cli.data_options import Command

if TYPE_CHECKING:
    from nirstream.model.pretreatment import Pretreatment


class Span(click.ParamType):  # type: ignore[type-arg]
    name = "LOW-HIGH"

    def convert(self, value: str, param: Any, ctx: Any) -> tuple[float, float]:
        number = r"\s*(-?\d+(?:\.\d+)?)\s*"
        if not (match := re.fullmatch(rf"{number}(?:-|:|\.\.|to){number}", value)):
            self.fail(f"expected two numbers such as 1100-2400, not {value!r}", param, ctx)
        low, high = sorted(map(float, match.groups()))
        return low, high


def _savgol(ctx: click.Context, param: click.Parameter, value: str | None) -> list[int] | None:
    if value is not None and not re.fullmatch(r"\d+,\d+,\d+", value):
        raise click.BadParameter("expected window, order and derivative, such as 15,2,1")
    return [int(part) for part in value.split(",")] if value else None


_OPTIONS = [
    click.option(
        "--range", "ranges", type=Span(), multiple=True, help="Use only this part of the axis."
    ),
    click.option(
        "--scatter",
        type=click.Choice(["none", "snv", "msc"], case_sensitive=False),
        help="Scatter correction.",
    ),
    click.option(
        "--detrend", type=int, metavar="ORDER", help="Subtract a polynomial of this order."
    ),
    click.option(
        "--savgol",
        callback=_savgol,
        metavar="W,O,D",
        help="Savitzky-Golay window, order and derivative, such as 15,2,1.",
    ),
]


class Steps(NamedTuple):
    ranges: tuple[tuple[float, float], ...]
    scatter: Literal["none", "snv", "msc"] | None
    detrend: int | None
    savgol: list[int] | None

    @property
    def stated(self) -> bool:
        """Whether any step but the ranges was given."""
        return (self.scatter, self.detrend, self.savgol) != (None, None, None)

    def pretreatment(self, *, by_channel: bool = False) -> Pretreatment:
        from nirstream.model.pretreatment import Pretreatment, SavitzkyGolay

        savgol = None
        if self.savgol:
            window, order, derivative = self.savgol
            savgol = SavitzkyGolay(window, order, derivative, by_channel)
        return Pretreatment(
            ranges=self.ranges, scatter=self.scatter or "none", detrend=self.detrend, savgol=savgol
        )


def pretreatment_options(function: Command) -> Command:
    """Adds the options, and passes them to the command as one `steps`."""

    @wraps(function)
    def command(**values: Any) -> None:
        steps = Steps(*(values.pop(name) for name in Steps._fields))
        function(steps=steps, **values)

    decorated: Command = command
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated
