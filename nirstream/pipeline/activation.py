"""How a model becomes a product's active one. Every way there passes `check_replacement`."""

from collections.abc import Mapping
from copy import deepcopy
from typing import NamedTuple

from nirstream.config.schema import LineConfig
from nirstream.errors import InputError
from nirstream.model.alignment import align
from nirstream.model.analyte import Analyte
from nirstream.model.axis import describe_axis, same_axis
from nirstream.model.blank import BLANK_ID, Blank, lies_on
from nirstream.model.model import Model
from nirstream.monitor.commands import Activate, Rollback
from nirstream.monitor.lab.units import is_same_unit
from nirstream.pipeline.saved_line import ModelChoice
from nirstream.store.models import Models

# A calibrated range this many times larger or smaller is another unit, whatever it is called.
_OTHER_SCALE = 7

_WAY_THROUGH = "If that is meant, use `nirstream model {} --allow-change`"


class Activation(NamedTuple):
    """`old` is empty for a product's first model."""

    product: str
    old: str
    new: str

    def __str__(self) -> str:
        if self.new == BLANK_ID:
            return "The line collects samples, and has no model"
        if self.old == self.new:
            return f"The model {self.new} stays active, with the marks that this file has"
        if self.old not in ("", BLANK_ID):
            return f"The model {self.new} is active, in place of {self.old}"
        return f"The model {self.new} is active"


def check_replacement(new: Model, old: Model, config: LineConfig, *, back: bool = False) -> None:
    """Refuses a model under which the line's spectra or numbers would mean something else.

    Spectra need not say what they are, so the instrument is taken to send what it did. The way
    `back` may drop the analytes that the way forward added.
    """
    if isinstance(new, Blank):
        return
    if isinstance(old, Blank):
        _check_collected_units(new, config)
        if not old.axis:  # no spectrum has come
            return
    if not _takes_spectra_of(new, old, config):
        raise InputError(
            f"the model has {describe_axis(new.positions)}, "
            f"but the line's spectra have {describe_axis(old.positions)}"
        )
    if not back and (lost := [name for name in old.names if name not in new.names]):
        raise InputError(f"the model does not predict {', '.join(lost)}, which the line publishes")
    _check_units(new, old)
    if new.quantity != old.quantity and config.quantity is None:
        raise InputError(
            f"the model takes {new.quantity}, but the line's spectra are {old.quantity}; "
            "say so with `quantity` in the line's configuration first"
        )


def switch(
    command: Activate | Rollback,
    product: str,
    choice: ModelChoice,
    config: LineConfig,
    models: Models,
) -> Activation:
    """Carries it out on `choice`, or raises InputError."""
    back = isinstance(command, Rollback)
    used = [*choice.used, command.model] if isinstance(command, Activate) else choice.used[:-1]
    if not used or (used[-1] == BLANK_ID and not config.collect):
        raise InputError("there is no earlier model to go back to")
    old, new = models[choice.active], models[used[-1]]
    if new.id == old.id:
        if not new.provenance.no_good:
            raise InputError(f"the model {new.id} is active already")
        return Activation(product, old.id, new.id)
    if not command.allow_change:
        try:
            _check_next(new, choice, config, models, back=back)
        except InputError as error:
            way = _WAY_THROUGH.format("rollback" if back else "activate")
            raise InputError(f"{error}. {way}") from None
    choice.used = used
    return Activation(product, old.id, new.id)


def refusal_of(
    file: Model, product: str, choice: ModelChoice, config: LineConfig, models: Models
) -> str:
    """Why a product's configured file, which has changed, cannot become active, if so."""
    if file.id in (choice.configured, choice.active):
        return ""
    try:
        _check_next(file, choice, config, models)
    except InputError as error:
        path, way = config.all_products[product].model, _WAY_THROUGH.format("activate")
        role = f"replace the model {choice.active}"
        if choice.active == BLANK_ID:
            role = "be the first model"
        return f"{path.name if path else file.id} cannot {role}: {error}. {way}."
    return ""


def follow_files(
    choices: dict[str, ModelChoice], files: Mapping[str, Model], config: LineConfig, models: Models
) -> list[Activation]:
    """Activates each product's file if it is new or changed, unless it is refused."""
    activations, shared = [], _commonest([choices[r] for r in config.recipes if r in choices])
    for product, file in files.items():
        if not (choice := choices.get(product)):
            choices[product] = ModelChoice(file.id, [file.id])
            activations.append(Activation(product, "", file.id))
        elif not refusal_of(file, product, choice, config, models):
            if file.id not in (choice.configured, choice.active):
                activations.append(Activation(product, choice.active, file.id))
                choice.used.append(file.id)
            choice.configured = file.id
    for recipe in config.recipes:  # one that is new takes on the repairs of the others
        own, shared = choices[recipe], shared or choices[recipe]
        if own != shared and own.configured in (shared.configured, files[recipe].id):
            choices[recipe] = deepcopy(shared)
            if own.active != shared.active:
                activations.append(Activation(recipe, own.active, shared.active))
    return activations


def _commonest(choices: list[ModelChoice]) -> ModelChoice | None:
    return max(choices, key=choices.count, default=None)


def _check_next(
    new: Model, choice: ModelChoice, config: LineConfig, models: Models, *, back: bool = False
) -> None:
    """A spell of collecting may bring another axis. The units are still those last published."""
    check_replacement(new, models[choice.blank or choice.active], config, back=back)
    if choice.active == BLANK_ID and len(choice.used) > 1:
        _check_units(new, models[choice.used[-2]])


def _check_units(new: Model, old: Model) -> None:
    for before in old.analytes:
        if before.name in new.names:
            _check_unit(new.analyte(before.name), before)


def _takes_spectra_of(new: Model, old: Model, config: LineConfig) -> bool:
    """A first model may have any axis onto which the line can bring its spectra."""
    if not isinstance(old, Blank):
        return same_axis(new.positions, old.positions)
    if old.numbered:
        return lies_on(old, new.positions)
    try:
        align(old.positions, old.positions, new.target, old.axis_unit, resample=config.resample)
    except InputError:
        return False
    return True


def _check_collected_units(new: Model, config: LineConfig) -> None:
    units = {name.casefold(): unit for name, unit in config.collected}
    for analyte in new.analytes:
        unit = units.get(analyte.name.casefold(), "")
        if unit and analyte.unit and not is_same_unit(unit, analyte.unit):
            raise InputError(
                f"the model gives {analyte.name} in {analyte.unit}, but it was collected in {unit}"
            )


def _check_unit(new: Analyte, old: Analyte) -> None:
    if new.unit.split() != old.unit.split():
        unit, before = (f"in {a.unit}" if a.unit else "without a unit" for a in (new, old))
        raise InputError(f"the model gives {old.name} {unit}, but the line's is {before}")
    sizes = sorted(max(abs(a.low), abs(a.high)) for a in (new, old))
    if sizes[1] > _OTHER_SCALE * sizes[0]:
        raise InputError(
            f"the model's {old.name} ranges from {new.low:g} to {new.high:g}, but the line's from "
            f"{old.low:g} to {old.high:g}, which looks like another unit"
        )
