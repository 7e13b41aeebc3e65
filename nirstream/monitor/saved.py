"""The base of everything that a line keeps over a restart."""

from msgspec import Struct


class Saved(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """Its fields are a stored format. One that is renamed needs a migration, or the line's state
    is refused: it never silently starts afresh."""
