"""The kinds of value that several sections of the configuration have."""

import os
import re
from pathlib import Path
from typing import Annotated, TypeAlias

from pydantic import AfterValidator, Field, SecretStr, ValidationInfo

from nirstream.errors import InputError


def _locate(path: Path, info: ValidationInfo) -> Path:
    """Relative to the configuration. `$CREDENTIALS_DIRECTORY` leads to systemd's credentials."""
    return Path((info.context or {}).get("folder", ".")) / os.path.expandvars(path)


FilePath: TypeAlias = Annotated[Path, AfterValidator(_locate)]
Port: TypeAlias = Annotated[int, Field(ge=1, le=65535)]


def read_secret(given: SecretStr | None, file: Path | None) -> str | None:
    """Read only when it is needed, so that commands run by others than the service work."""
    if file is None:
        return given.get_secret_value() if given else None
    try:
        return file.read_text(encoding="utf-8-sig").strip("\r\n")
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"{file}: cannot read the secret: {type(error).__name__}") from None


def is_loopback(host: str) -> bool:
    return bool(re.fullmatch(r"localhost|::1|127(\.\d+){3}", host.lower()))
