"""What commands ask of a state folder, or do to a whole line, without running it."""

import os
from contextlib import suppress

from nirstream.config.schema import Config
from nirstream.config.setup import Setup
from nirstream.errors import InputError
from nirstream.model.model import Model
from nirstream.pipeline.activation import follow_files
from nirstream.pipeline.addressing import AddressPlan, keep_addresses, plan, wanted_addresses
from nirstream.pipeline.renaming import follow_products
from nirstream.pipeline.saved_line import decode_line, saved_line
from nirstream.pipeline.starting import check_setup
from nirstream.store.addresses import Address, stored_addresses
from nirstream.store.database import FILE_NAME, StateInUseError, reading, writing
from nirstream.store.lines import line_state, rename_line, set_retired
from nirstream.store.migrations import FORMAT_VERSION, format_version, migrate
from nirstream.store.models import Models
from nirstream.store.transaction import transaction


def sees_state(setup: Setup) -> bool:
    """Whether there is a database that this user may read."""
    return os.access(setup.config.state_dir / FILE_NAME, os.R_OK)


def check_against_state(setup: Setup) -> None:
    """Raises InputError where a start or reload would refuse, if this user may read the state."""
    if sees_state(setup):
        with reading(setup.config.state_dir) as db:
            check_setup(db, setup)


def active_models(setup: Setup, line: str) -> dict[str, Model]:
    """Each product's, as they are or would be after a start."""
    files = setup.models[line]
    if not (setup.config.state_dir / FILE_NAME).exists():
        return dict(files)
    with reading(setup.config.state_dir) as db:
        saved, stored = decode_line(line_state(db, line)), Models(db)
        follow_products(saved, files, setup.config.lines[line], stored)
        follow_files(saved.models, files, setup.config.lines[line], stored)
        active = {product: saved.models[product].active for product in files}
        return {p: files[p] if id == files[p].id else stored[id] for p, id in active.items()}


def plan_addresses(setup: Setup) -> AddressPlan:
    """As they are or would be after a start. It changes nothing."""
    check_against_state(setup)
    known = []
    if (setup.config.state_dir / FILE_NAME).exists():
        with reading(setup.config.state_dir) as db:
            known = stored_addresses(db)
    return plan(known, _wanted_addresses(setup))


def reserve_addresses(setup: Setup) -> AddressPlan:
    """Stores them too, so that no change before the next start can move them.

    A running daemon does that when it reloads, and an old database is left as it is.
    """
    planned, wanted = plan_addresses(setup), _wanted_addresses(setup)
    if not planned.stored:
        with (
            suppress(StateInUseError),
            writing(setup.config.state_dir, briefly=True) as db,
            transaction(db),
        ):
            if format_version(db) == FORMAT_VERSION:
                planned = plan(keep_addresses(db, wanted), wanted)
    return planned


def _wanted_addresses(setup: Setup) -> list[Address]:
    return [
        address
        for line, config in setup.config.lines.items()
        for address in wanted_addresses(line, config, active_models(setup, line))
    ]


def part_with_line(config: Config, old: str, new: str | None) -> None:
    """Gives the records of a line that has left the configuration a `new` name, or retires it."""
    if old in config.lines:
        raise InputError(f"{old} is still in the configuration. Change that first")
    if new is not None:
        config.line(new)
    try:
        with writing(config.state_dir, briefly=True) as db, transaction(db):
            migrate(db)
            saved_line(db, old)
            if new is None:
                set_retired(db, old, True)
            else:
                rename_line(db, old, new)
    except StateInUseError:
        raise InputError("the daemon is running. Stop it first") from None
