"""Reading single fields of a JSON message. Each function raises InputError with the cause."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import simdjson

from nirstream.errors import InputError
from nirstream.monitor.commands import MAX_NAME

MAX_PAYLOAD_BYTES = 2_000_000

# A parser keeps buffers of 15 times its largest message, so only small ones share this one.
_shared_parser = simdjson.Parser()
_SHARED_BYTES = 250_000

Path: TypeAlias = Sequence[str]


def check_size(payload: bytes, limit: int = MAX_PAYLOAD_BYTES) -> None:
    if len(payload) > limit:
        raise InputError(f"the message is too large: the limit is {limit:,} bytes")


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
