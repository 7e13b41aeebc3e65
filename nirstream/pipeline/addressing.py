"""Giving each line, analyte and product its number, in the order in which they first appear.

It happens whether or not a control system is configured, so that every backup has the numbers.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

from nirstream.model.model import Model
from nirstream.store.addresses import (
    Address,
    add_addresses,
    highest_number,
    stored_addresses,
)

# By line, and then by product.
ActiveModels: TypeAlias = Mapping[str, Mapping[str, Model]]


class AddressPlan(NamedTuple):
    """Every address, those of what is configured now, and whether all are `stored` already."""

    addresses: list[Address]
    in_use: list[Address]
    stored: bool


def plan(known: Sequence[Address], models: ActiveModels) -> AddressPlan:
    new = _new_addresses(known, models)
    addresses, wanted = [*known, *new], {address.identity for address in _wanted(models)}
    return AddressPlan(addresses, [each for each in addresses if each.identity in wanted], not new)


def keep_addresses(db: sqlite3.Connection, models: ActiveModels) -> list[Address]:
    """Stores those that are new, and returns all that there have ever been."""
    known = stored_addresses(db)
    new = _new_addresses(known, models)
    add_addresses(db, new)
    return known + new


def _new_addresses(known: Sequence[Address], models: ActiveModels) -> list[Address]:
    series: dict[tuple[str, str], list[Address]] = defaultdict(list)
    for address in known:
        series[_series_of(address)].append(address)
    taken, new = {address.identity for address in known}, []
    for wanted in _wanted(models):
        if wanted.identity not in taken:
            earlier = series[_series_of(wanted)]
            address = wanted._replace(number=highest_number(earlier) + 1)
            earlier.append(address)
            taken.add(address.identity)
            new.append(address)
    return new


def _wanted(models: ActiveModels) -> list[Address]:
    """What needs a number, as yet without one."""
    wanted = []
    for line, products in models.items():
        wanted.append(Address(line, "line", 0, line))
        for product, model in products.items():
            if product:
                wanted.append(Address(line, "product", 0, product))
            wanted += [Address(line, "analyte", 0, a.name, a.unit) for a in model.analytes]
    return wanted


def _series_of(address: Address) -> tuple[str, str]:
    return address.kind, "" if address.kind == "line" else address.line
