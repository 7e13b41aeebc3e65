"""The sections for control systems: `modbus` and `opcua`."""

from typing import Literal, Self

from pydantic import Field, IPvAnyNetwork, SecretStr, model_validator

from nirstream.config.fields import FilePath, Port, is_loopback, read_secret
from nirstream.monitor.settings import Section


class Modbus(Section):
    """`write_from` has the addresses or networks of the clients that may write."""

    host: str = Field(default="127.0.0.1", min_length=1)
    port: Port = 5020
    word_order: Literal["high_first", "low_first"] = "high_first"
    write_from: tuple[IPvAnyNetwork, ...] = ()


class OpcUaUser(Section):
    password: SecretStr | None = None
    password_file: FilePath | None = None
    write: bool = False

    def read_password(self) -> str:
        return read_secret(self.password, self.password_file) or ""

    @model_validator(mode="after")
    def _one_password(self) -> Self:
        if (self.password is None) == (self.password_file is None):
            raise ValueError("give either password or password_file")
        return self


class OpcUa(Section):
    """`anonymous` and `unencrypted` say what is allowed, which by default it is on loopback alone.

    With `client_certificates`, only the clients that have one of them may connect.
    """

    host: str = Field(default="127.0.0.1", min_length=1)
    port: Port = 4840
    users: dict[str, OpcUaUser] = {}
    anonymous: bool | None = None
    unencrypted: bool | None = None
    cert_file: FilePath | None = None
    key_file: FilePath | None = None
    client_certificates: tuple[FilePath, ...] = ()

    @property
    def allows_anonymous(self) -> bool:
        return is_loopback(self.host) if self.anonymous is None else self.anonymous

    @property
    def allows_unencrypted(self) -> bool:
        if self.unencrypted is None:
            return is_loopback(self.host) and not self.client_certificates
        return self.unencrypted

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if not (self.users or self.allows_anonymous):
            raise ValueError(
                "nobody could log in; add users, or let anyone read with `anonymous: true`"
            )
        if any(not 1 <= len(name) <= 64 for name in self.users):
            raise ValueError("a user's name has 1 to 64 characters")
        if (self.cert_file is None) != (self.key_file is None):
            raise ValueError("give both cert_file and key_file, or neither")
        if self.client_certificates and self.unencrypted:
            raise ValueError("an unencrypted client shows none of the client_certificates")
        return self
