"""Giving each line, analyte and product its number, in the order in which they first appear.

It happens whether or not a control system is configured, so that every backup has the numbers.
An analyte has its number from when it is collected, so that a PLC can be wired before any model.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from nirstream.config.schema import LineConfig
from nirstream.model.model import Model
from nirstream.store.addresses import (
    UNIT_TO_COME,
    Address,
    add_addresses,
    give_unit,
    highest_number,
    stored_addresses,
)


class AddressPlan(NamedTuple):
    """Every address, those of what is configured now, and whether all are `stored` already."""

    addresses: list[Address]
    in_use: list[Address]
    stored: bool


def wanted_addresses(
    line: str, config: LineConfig, models: Mapping[str, Model]
) -> Iterator[Address]:
    """What needs a number, as yet without one. `models` are the active ones, by product."""
    yield Address(line, "line", 0, line)
    for product, model in models.items():
        if product:
            yield Address(line, "product", 0, product)
        yield from (Address(line, "analyte", 0, a.name, a.unit) for a in model.analytes)
    if not all(model.analytes for model in models.values()):
        yield from (Address(line, "analyte", 0, name, UNIT_TO_COME) for name, _ in config.collected)


def plan(known: Sequence[Address], wanted: Sequence[Address]) -> AddressPlan:
    addresses, identities = _numbered(known, wanted), {address.identity for address in wanted}
    in_use = [each for each in addresses if each.identity in identities]
    return AddressPlan(addresses, in_use, addresses == list(known))


def keep_addresses(db: sqlite3.Connection, wanted: Sequence[Address]) -> list[Address]:
    """Stores those that are new, and returns all that there have ever been."""
    known = stored_addresses(db)
    addresses = _numbered(known, wanted)
    for before, address in zip(known, addresses, strict=False):
        if address != before:
            give_unit(db, address)
    add_addresses(db, addresses[len(known) :])
    return addresses


def _numbered(known: Sequence[Address], wanted: Sequence[Address]) -> list[Address]:
    """The known ones in their order, and then the new ones."""
    series: dict[tuple[str, str], list[Address]] = defaultdict(list)
    for address in known:
        series[_series_of(address)].append(address)
    addresses, places = list(known), {each.identity: i for i, each in enumerate(known)}
    named = {_awaiting_unit(each) for each in known}
    for address in wanted:
        if address.identity in places or address.identity in named:
            continue
        place, earlier = places.pop(_awaiting_unit(address), None), series[_series_of(address)]
        if place is None:
            place = len(addresses)
            addresses.append(address._replace(number=highest_number(earlier) + 1))
            earlier.append(addresses[place])
        else:
            addresses[place] = address._replace(number=addresses[place].number)
        places[address.identity] = place
        named.add(_awaiting_unit(address))
    return addresses


def _awaiting_unit(address: Address) -> tuple[str, ...]:
    """The identity that it had, or would have had, while it was being collected."""
    return address._replace(unit=UNIT_TO_COME).identity


def _series_of(address: Address) -> tuple[str, str]:
    return address.kind, "" if address.kind == "line" else address.line
