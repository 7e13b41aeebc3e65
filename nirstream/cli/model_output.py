"""Writing a model file, for every command that makes one."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from nirstream.model.model import Model

without_data_option = click.option(
    "--without-data",
    is_flag=True,
    help="Leave the calibration's spectra and reference values out of the file.",
)


def write_model(model: Model, path: Path, without_data: bool) -> str:
    """Returns what to say of it, since whoever gets the file gets the data in it."""
    from nirstream.formats.model_file import save_model

    wanted = model.with_data(None) if without_data else model
    written = save_model(wanted, path)
    said = f"Wrote model {model.id} to {path}"
    if kept := written.provenance.kept:
        return (
            f"{said}\nThe file holds the calibration's {len(kept.ids):,} spectra with their ids "
            "and reference values, for refits. --without-data leaves them out."
        )
    if wanted.provenance.kept:
        return f"{said}\nIts data are too large for a model file: keep them, for a refit's --data."
    return said
