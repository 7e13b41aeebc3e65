"""A new name must not cost a product or a line its repairs and its alarms."""

import sqlite3
from collections.abc import Mapping
from copy import deepcopy

from nirstream.config.schema import LineConfig
from nirstream.config.setup import Setup
from nirstream.errors import InputError
from nirstream.model.model import Model
from nirstream.pipeline.activation import check_replacement
from nirstream.pipeline.saved_line import SavedLine, saved_line
from nirstream.store.lab_values import StoredLabValues
from nirstream.store.lines import line_state, lines_in_service
from nirstream.store.models import Models


def follow_products(
    saved: SavedLine, files: Mapping[str, Model], config: LineConfig, models: Models
) -> None:
    """A new product takes over from one that has gone, if that had its name or its model file.

    Any other that comes as some leave may be one of them too, and so must pass the same gate.
    """
    gone = {name: choice for name, choice in saved.models.items() if name not in files}
    leaving = [models[gone[name].active] for name in saved.products or gone if name in gone]
    for new, model in files.items():
        if new in saved.models:
            continue
        earlier = [old for old in gone if old.casefold() == new.casefold()] or [
            old for old, choice in gone.items() if model.id in (choice.configured, choice.active)
        ]
        if len({gone[old].active for old in earlier}) > 1:
            raise InputError(
                f"the product {new} may be {' or '.join(earlier)} under a new name, and those have "
                "different active models. Rename them one at a time"
            )
        if earlier:
            old = next((old for old in earlier if old in saved.models), earlier[0])
            saved.models[new] = deepcopy(gone[old])
            if saved.models.pop(old, None):
                saved.monitor.rename_product(old, new)
                moved = {was: new if now == old else now for was, now in saved.renamed.items()}
                saved.renamed = moved | {old: new}
        elif leaving:
            _check_successor(new, model, leaving, config)
    _check_recipes(saved, config)
    saved.products = list(files)
    saved.renamed = {was: now for was, now in saved.renamed.items() if was not in files}


def _check_recipes(saved: SavedLine, config: LineConfig) -> None:
    """Products that become recipes get one model, which must cost none of them its repair."""
    running = {*saved.products, *(saved.renamed.get(name) for name in saved.products)}
    choices = {name: saved.models[name] for name in config.recipes if name in running}
    repaired = [name for name, choice in choices.items() if choice.active != choice.configured]
    if repaired and len({choice.active for choice in choices.values()}) > 1:
        raise InputError(
            f"the recipes would share one model, but {repaired[0]} has had its own activated. "
            "First activate one model for all of them, or roll that one back"
        )


def _check_successor(name: str, new: Model, leaving: list[Model], config: LineConfig) -> None:
    """Refuses a model that could not replace any of those that leave."""
    refusals = []
    for old in leaving:
        try:
            return check_replacement(new, old, config, back=True)
        except InputError as error:
            refusals.append(error)
    raise InputError(
        f"{name or 'the new model'} cannot take the place of the model {leaving[0].id}: "
        f"{refusals[0]}. If that is meant, use `nirstream model activate --allow-change` before "
        "changing the products"
    )


def check_new_lines(db: sqlite3.Connection, setup: Setup) -> None:
    """Refuses a new line that looks like one that has gone, if that has anything to lose.

    Only a person can say whether it is the same instrument.
    """
    new_lines = [name for name in setup.config.lines if line_state(db, name) is None]
    for old in lines_in_service(db) if new_lines else ():
        if old in setup.config.lines:
            continue
        saved = saved_line(db, old)
        ids = {id for choice in saved.models.values() for id in choice.used}
        if not (
            StoredLabValues(db, old).count()
            or any(choice.active != choice.configured for choice in saved.models.values())
            or any(alarm.present and alarm.key.scope != "line" for alarm in saved.monitor.alarms)
        ):
            continue
        for new in new_lines:
            if new.casefold() == old.casefold() or ids & {m.id for m in setup.models[new].values()}:
                raise InputError(
                    f"the new line {new} looks like {old}, which has gone from the configuration. "
                    f"With the daemon stopped, `nirstream line rename {old} {new}` carries its "
                    f"repairs, lab values and alarms over. If {new} is another instrument, "
                    f"use `nirstream line retire {old}`"
                )
