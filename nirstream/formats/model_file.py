"""The model file: versioned JSON, with no code in it."""

import os
from pathlib import Path

import msgspec

from nirstream.errors import InputError
from nirstream.model.model import Model

FORMAT_VERSION = 1
MAX_MODEL_BYTES = 64_000_000


class _Header(msgspec.Struct):
    nirstream_model: int


class _File(_Header, forbid_unknown_fields=True):
    model: Model


def encode_model(model: Model) -> bytes:
    return msgspec.json.encode(_File(FORMAT_VERSION, model))


def decode_model(content: bytes, source: str) -> Model:
    """`source` names the content in messages."""
    try:
        version = msgspec.json.decode(content, type=_Header).nirstream_model
        if version != FORMAT_VERSION:
            raise InputError(
                f"{source}: the model has format version {version}, and this nirstream reads "
                f"version {FORMAT_VERSION}. Upgrade nirstream"
            )
        return msgspec.json.decode(content, type=_File).model
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        raise InputError(f"{source}: not a valid nirstream model: {error}") from None


def load_model(path: str | os.PathLike[str]) -> Model:
    """The model in a file written by `nirstream fit` or `save_model`."""
    path = Path(path)
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise InputError(f"{path}: a model file may have at most {MAX_MODEL_BYTES:,} bytes")
    return decode_model(path.read_bytes(), str(path))


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Replaces the file in one step, so that a daemon never reads half a model."""
    path = Path(path)
    content = encode_model(model)
    decode_model(content, str(path))  # JSON has no NaN: find out now, not at the plant
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with partial.open("wb") as file:
            file.write(msgspec.json.format(content, indent=1) + b"\n")
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)
