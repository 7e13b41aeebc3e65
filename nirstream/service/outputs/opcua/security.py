"""The server's certificate, and who may log in."""

import hmac
import logging
import os
import socket
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple

from asyncua.crypto import cert_gen
from asyncua.crypto.permission_rules import User, UserRole
from asyncua.server.user_managers import UserManager
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.serialization import Encoding, load_pem_private_key
from cryptography.x509.oid import ExtendedKeyUsageOID

from nirstream.config.plc import OpcUa
from nirstream.errors import InputError
from nirstream.service.logs import Throttle
from nirstream.store.database import put_in_place

log = logging.getLogger(__name__)

_OWN_FILE = "opcua.pem"

# It lasts, as nobody would renew it.
_VALID_DAYS = 36500


class Identity(NamedTuple):
    """`uri` names the server, and is the one in its certificate."""

    certificate: x509.Certificate
    key: RSAPrivateKey
    uri: str

    @property
    def thumbprint(self) -> str:
        """As clients show it."""
        return self.certificate.fingerprint(SHA1()).hex().upper()


def load_identity(settings: OpcUa, state_dir: Path) -> Identity:
    """The configured one, or else the daemon's own, which is made at its first use."""
    return existing_identity(settings, state_dir) or _make_identity(
        state_dir / _OWN_FILE, settings.host
    )


def existing_identity(settings: OpcUa, state_dir: Path) -> Identity | None:
    if settings.cert_file and settings.key_file:
        return _read_identity(settings.cert_file, settings.key_file)
    own = state_dir / _OWN_FILE
    return _read_identity(own, own) if own.exists() else None


def _read_identity(cert_file: Path, key_file: Path) -> Identity:
    certificate = _read_certificate(cert_file)
    try:
        key = load_pem_private_key(key_file.read_bytes(), None)
    except (ValueError, TypeError):
        raise InputError(f"opcua: {key_file} is no PEM key without a password") from None
    if not (isinstance(key, RSAPrivateKey) and key.public_key() == certificate.public_key()):
        raise InputError(f"opcua: {key_file} is not the RSA key of {cert_file}")
    try:
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        uri = names.get_values_for_type(x509.UniformResourceIdentifier)[0]
    except (x509.ExtensionNotFound, IndexError):
        raise InputError(f"opcua: {cert_file} has no URI among its alternative names") from None
    return Identity(certificate, key, uri)


class Logins(UserManager):
    """Secrets are read here, so that a mistake stops start-up. Nobody is ever an administrator."""

    def __init__(self, settings: OpcUa) -> None:
        self._settings, self._throttle = settings, Throttle(log)
        self._passwords = {name: user.read_password() for name, user in settings.users.items()}
        self._trusted = tuple(
            _read_certificate(path).public_bytes(Encoding.DER)
            for path in settings.client_certificates
        )
        for name, password in self._passwords.items():
            if not password:
                raise InputError(f"opcua.users.{name}: the password is empty")

    def get_user(
        self,
        iserver: object,
        username: str | None = None,
        password: str | None = None,
        certificate: bytes | None = None,
    ) -> User | None:
        if refusal := self._refusal(username, password or "", certificate or b""):
            self._throttle.write(refusal, logging.WARNING, f"refused an OPC UA login: {refusal}")
            return None
        return User(UserRole.User, username)

    def may_write(self, user: User) -> bool:
        return user.name in self._settings.users and self._settings.users[user.name].write

    def _refusal(self, username: str | None, password: str, certificate: bytes) -> str:
        # asyncua opens an unencrypted channel for anyone who asks, whether or not it offers one.
        if not (certificate or self._settings.allows_unencrypted):
            return "the connection is not encrypted"
        if self._trusted and not certificate.startswith(self._trusted):  # a chain may follow it
            return "the client's certificate is not among the client_certificates"
        if username is None:
            return "" if self._settings.allows_anonymous else "it is anonymous"
        right = hmac.compare_digest(password.encode(), self._passwords.get(username, "").encode())
        return "" if right and username in self._passwords else "the name or password is wrong"


def _read_certificate(path: Path) -> x509.Certificate:
    content = path.read_bytes()
    try:
        if b"-----BEGIN" in content:
            return x509.load_pem_x509_certificate(content)
        return x509.load_der_x509_certificate(content)
    except ValueError:
        raise InputError(f"opcua: {path} is no certificate in PEM or DER") from None


def _make_identity(path: Path, host: str) -> Identity:
    computer, key = socket.gethostname(), cert_gen.generate_private_key()
    names: list[x509.GeneralName] = [
        x509.UniformResourceIdentifier(f"urn:{computer}:nirstream"),
        x509.DNSName(computer),
    ]
    with suppress(ValueError):
        if not ip_address(host).is_unspecified:
            names.append(x509.IPAddress(ip_address(host)))
    uses = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
    certificate = cert_gen.generate_self_signed_app_certificate(
        key, "nirstream", {}, names, uses, _VALID_DAYS
    )
    partial = path.with_name(f".{path.name}.new")
    partial.touch(mode=0o600)
    with partial.open("wb") as file:
        file.write(certificate.public_bytes(Encoding.PEM) + cert_gen.dump_private_key_as_pem(key))
        file.flush()
        os.fsync(file.fileno())
    put_in_place(partial, path)
    return _read_identity(path, path)
