"""The model file: versioned JSON, with no code in it."""

import os
import re
from pathlib import Path
from typing import Annotated, Any

import msgspec

from nirstream.errors import InputError
from nirstream.model.model import Model

FORMAT_VERSION = 2
MAX_MODEL_BYTES = 64_000_000


class _Header(msgspec.Struct):
    nirstream_model: Annotated[int, msgspec.Meta(ge=1)]


class _File(_Header, forbid_unknown_fields=True):
    model: Model


def _from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """Version 2 only adds fields, and each one's default says what version 1 meant."""
    return document | {"nirstream_model": 2}


# Each takes the raw JSON of its version to that of the next, and changes no id or prediction.
_MIGRATIONS = {1: _from_version_1}


def encode_model(model: Model) -> bytes:
    return msgspec.json.encode(_File(FORMAT_VERSION, model))


def decode_model(content: bytes, source: str) -> Model:
    """The model in a file of this version or any before. `source` names it in messages."""
    try:
        document = msgspec.json.decode(content)
        version = msgspec.convert(document, _Header).nirstream_model
        if version > FORMAT_VERSION:
            raise InputError(
                f"{source}: the model has format version {version}, and this nirstream reads "
                f"up to version {FORMAT_VERSION}. Upgrade nirstream"
            )
        for older in range(version, FORMAT_VERSION):
            document = _MIGRATIONS[older](document)
        return msgspec.convert(document, _File).model
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        raise InputError(f"{source}: not a valid nirstream model: {error}") from None


def load_model(path: str | os.PathLike[str]) -> Model:
    """The model in a file written by `nirstream fit` or `save_model`."""
    path = Path(path)
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise InputError(f"{path}: a model file may have at most {MAX_MODEL_BYTES:,} bytes")
    return decode_model(path.read_bytes(), str(path))


def save_model(model: Model, path: str | os.PathLike[str]) -> Model:
    """Replaces the file in one step, so that a daemon never reads half a model.

    Returns the model as written, which is without its calibration data if they are too large.
    """
    path = Path(path)
    content = _for_reading(encode_model(model))
    if len(content) > MAX_MODEL_BYTES and model.provenance.kept:
        return save_model(model.with_data(None), path)
    if len(content) > MAX_MODEL_BYTES:
        raise InputError(
            f"{path}: the model would take over {MAX_MODEL_BYTES:,} bytes. Fit fewer analytes"
        )
    decode_model(content, str(path))  # JSON has no NaN: find out now, not at the plant
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)
    return model


def _for_reading(content: bytes) -> bytes:
    """Indented, but with a list's numbers on one line. Text never holds a raw line break."""
    return re.sub(rb"\n *(?=[-\d])", b"", msgspec.json.format(content, indent=1)) + b"\n"
