"""What commands ask of a state folder, or do to a whole line, without running it."""

import os

from nirstream.config.schema import Config
from nirstream.config.setup import Setup
from nirstream.errors import InputError
from nirstream.model.model import Model
from nirstream.pipeline.activation import follow_files
from nirstream.pipeline.renaming import follow_products
from nirstream.pipeline.saved_line import decode_line, saved_line
from nirstream.pipeline.starting import check_setup
from nirstream.store.database import FILE_NAME, StateInUseError, reading, writing
from nirstream.store.lines import line_state, rename_line, set_retired
from nirstream.store.migrations import migrate
from nirstream.store.models import Models
from nirstream.store.transaction import transaction


def check_against_state(setup: Setup) -> None:
    """Raises InputError where a start or reload would refuse, if this user may read the state."""
    if os.access(setup.config.state_dir / FILE_NAME, os.R_OK):
        with reading(setup.config.state_dir) as db:
            check_setup(db, setup)


def active_models(setup: Setup, line: str) -> dict[str, Model]:
    """Each product's, as they are or would be after a start."""
    files = setup.models[line]
    if not (setup.config.state_dir / FILE_NAME).exists():
        return dict(files)
    with reading(setup.config.state_dir) as db:
        saved, stored = decode_line(line_state(db, line)), Models(db)
        follow_products(saved, files)
        follow_files(saved.models, files, setup.config.lines[line], stored)
        active = {product: saved.models[product].active for product in files}
        return {p: files[p] if id == files[p].id else stored[id] for p, id in active.items()}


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
