"""Reading single fields of a JSON message. Each function raises InputError with the cause."""

from collections.abc import Sequence
from types import NoneType
from typing import Any, TypeAlias

import numpy as np
import simdjson

from nirstream.errors import InputError
from nirstream.model.arrays import Floats
from nirstream.model.axis import MAX_CHANNELS
from nirstream.monitor.commands import MAX_NAME
from nirstream.monitor.spectrum import Belt

MAX_PAYLOAD_BYTES = 2_000_000
MAX_SCANS = 1000

# A parser keeps buffers of 15 times its largest message, so the largest do not share this one.
_shared_parser = simdjson.Parser()
_SHARED_BYTES = 600_000

Path: TypeAlias = Sequence[str]

# What a message says of one scan, by the names of `Spectrum`.
Found: TypeAlias = dict[str, Any]


def check_size(payload: bytes, limit: int = MAX_PAYLOAD_BYTES) -> None:
    if len(payload) > limit:
        raise InputError(f"the message is too large: the limit is {limit:,} bytes")


def check_scans(count: int) -> None:
    if count > MAX_SCANS:
        raise InputError(f"the message has {count:,} scans: the limit is {MAX_SCANS:,}")


def parse(payload: bytes, *, briefly: bool = False) -> Any:
    """Nesting beyond 1,024 levels is refused. `briefly` promises that no part of the document
    is kept until the next call, which saves making a parser."""
    parser = _shared_parser if briefly and len(payload) <= _SHARED_BYTES else simdjson.Parser()
    try:
        return parser.parse(payload)
    except (ValueError, RuntimeError) as error:
        kind = str(error).partition(":")[0].lower().replace("_", " ")[:40]
        raise InputError(f"the message is not valid JSON ({kind})") from None


def path_of(name: str | None) -> Path:
    return name.split(".") if name else ()


def find(document: Any, path: Path) -> Any:
    """The value at the path, or None."""
    if not path:
        return None
    for step in path:
        if isinstance(document, simdjson.Object | dict):
            document = document.get(step)
        elif isinstance(document, simdjson.Array | list) and step.isdecimal():
            document = document[int(step)] if int(step) < len(document) else None
        else:
            return None
    return document


def text(value: object, field: str) -> str:
    """A name, which an instrument may well send as a whole number."""
    if type(value) is int and abs(value) < 2**64:
        return str(value)
    if type(value) is not str or len(value) > MAX_NAME:
        raise InputError(f"{field} must be text of at most {MAX_NAME} characters")
    return value.strip()


def count(value: object, field: str) -> int:
    if type(value) is not int or not 0 <= value < 2**63:
        raise InputError(f"{field} must be a whole number from 0")
    return value


def seconds(value: object, field: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < 1e12:
        raise InputError(f"{field} must be a number of seconds from 0")
    return float(value)


def belt(value: object, field: str = "belt") -> Belt:
    """A PLC's "product present" bit, or the words."""
    if isinstance(value, str | int):
        if str(value).lower() in ("loaded", "true", "1"):
            return "loaded"
        if str(value).lower() in ("empty", "false", "0"):
            return "empty"
    raise InputError(f"{field} must be loaded or empty, or true or false")


def batch(value: object, field: str) -> str:
    try:
        return text(value, field)
    except InputError as error:
        way = "set batch to null in the line's fields and state_fields"
        raise InputError(f"{error} (if it names no batch, {way})") from None


def standard(value: object, field: str) -> str:
    """Its name, or nothing for the product. A bit that is set stands for a line's one standard."""
    name = str(value).lower() if isinstance(value, bool) else text(value, field)
    if name.lower() in ("false", "0", "off", "no", "none"):
        return ""
    return "standard" if name.lower() in ("true", "on", "yes") else name


def numbers(value: object, field: str) -> Floats:
    """A null is NaN. It flattens nested lists, which the caller must rule out."""
    if not isinstance(value, simdjson.Array):
        raise InputError(f"{field} must be a list of numbers")
    try:
        found = np.frombuffer(value.as_buffer(of_type="d"))
    except (TypeError, ValueError, RuntimeError):
        return flat_numbers(value, field)
    _check_length(len(found), field)
    return found


def flat_numbers(value: object, field: str) -> Floats:
    """As `numbers`, but slower, and sure to refuse a nested list."""
    if isinstance(value, simdjson.Array):
        _check_length(len(value), field)
        cells = list(value)
        if set(map(type, cells)) <= {int, float, NoneType}:
            return np.array(cells, np.float64)
    raise InputError(f"{field} must be a list of numbers")


def _check_length(length: int, field: str) -> None:
    if length > MAX_CHANNELS:
        raise InputError(f"{field} may have at most {MAX_CHANNELS:,} numbers")
