"""The numbers by which a control system knows lines, analytes and products. None is ever reused."""

import sqlite3
from collections.abc import Iterable
from typing import Literal, NamedTuple

from nirstream.store.rows import insert

# A backup does not know which numbers were given out after it, so it passes over this many.
_LINES_SINCE, _OTHERS_SINCE = 16, 32

# The unit of an analyte that is being collected. Its first model gives it the real one.
UNIT_TO_COME = "?"


class Address(NamedTuple):
    """A line's `number` counts among the lines, and the others' among their kind on that line.

    `unit` is an analyte's. An address without a `name` only keeps the numbers up to it from use.
    """

    line: str
    kind: Literal["line", "analyte", "product"]
    number: int
    name: str
    unit: str = ""

    @property
    def identity(self) -> tuple[str, ...]:
        """An analyte in another unit is another thing. Letter case and spacing do not count."""
        return self.line, self.kind, self.name.casefold(), *self.unit.split()


def stored_addresses(db: sqlite3.Connection) -> list[Address]:
    query = "SELECT line, kind, number, name, unit FROM addresses ORDER BY rowid"
    return [Address(*row) for row in db.execute(query)]


def add_addresses(db: sqlite3.Connection, addresses: Iterable[Address]) -> None:
    for address in addresses:
        insert(db, "addresses", **address._asdict())


def give_unit(db: sqlite3.Connection, address: Address) -> None:
    query = """UPDATE addresses SET name = :name, unit = :unit
        WHERE line = :line AND kind = :kind AND number = :number"""
    db.execute(query, address._asdict())


def rename_addresses(db: sqlite3.Connection, old: str, new: str) -> None:
    """Whatever was set aside for the new name, which has never run, falls out of use."""
    db.execute("UPDATE addresses SET line = '', name = '' WHERE line = ?", (new,))
    db.execute("UPDATE addresses SET name = ? WHERE line = ? AND kind = 'line'", (new, old))


def pass_over_later_addresses(copy: sqlite3.Connection) -> None:
    """In a backup. One of a release without addresses stays as it is."""
    if not copy.execute("SELECT 1 FROM sqlite_master WHERE name = 'addresses'").fetchone():
        return
    known = stored_addresses(copy)
    lines = [address for address in known if address.kind == "line"]
    gaps = [Address("", "line", highest_number(lines) + _LINES_SINCE, "")] if lines else []
    for line in filter(None, (address.name for address in lines)):
        for kind in ("analyte", "product"):
            own = [address for address in known if (address.line, address.kind) == (line, kind)]
            gaps.append(Address(line, kind, highest_number(own) + _OTHERS_SINCE, ""))
    add_addresses(copy, gaps)


def highest_number(addresses: Iterable[Address]) -> int:
    return max((address.number for address in addresses), default=0)
