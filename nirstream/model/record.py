"""The base of everything that a model file holds."""

from collections.abc import Iterable
from typing import SupportsFloat

import msgspec

from nirstream.errors import InputError


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Plain, hashable data. Vectors are tuples, so that records compare and encode as they are."""


def floats(values: Iterable[SupportsFloat]) -> tuple[float, ...]:
    return tuple(map(float, values))


def rounded(values: Iterable[SupportsFloat]) -> tuple[float, ...]:
    """To nine digits, which keeps a file short."""
    return tuple(float(f"{float(value):.9g}") for value in values)


def require(condition: object, expected: str) -> None:
    if not condition:
        raise InputError(expected)
