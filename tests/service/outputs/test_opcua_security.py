import pytest
from cryptography.hazmat.primitives.serialization import Encoding
from pydantic import ValidationError

from nirstream.config.plc import OpcUa
from nirstream.errors import InputError
from nirstream.service.outputs.opcua.security import Logins, load_identity

USERS = {"plc": {"password": "right"}}


def test_beyond_loopback_a_client_needs_encryption_and_a_login():
    with pytest.raises(ValidationError, match="nobody could log in"):
        OpcUa(host="0.0.0.0")
    logins = Logins(OpcUa(host="0.0.0.0", users=USERS))
    assert logins.get_user(None, "plc", "right", b"any certificate").name == "plc"
    assert logins.get_user(None, "plc", "right", None) is None
    assert logins.get_user(None, None, None, b"any certificate") is None
    assert logins.get_user(None, "", "", b"any certificate") is None


def test_client_certificates_admit_no_other(tmp_path):
    own = load_identity(OpcUa(), tmp_path).certificate.public_bytes(Encoding.DER)
    (tmp_path / "client.der").write_bytes(own)
    logins = Logins(OpcUa(users=USERS, client_certificates=[tmp_path / "client.der"]))
    assert logins.get_user(None, "plc", "right", own)
    assert not logins.get_user(None, "plc", "right", b"another")
    assert not logins.get_user(None, "plc", "right", None)


def test_the_certificate_is_made_once_kept_private_and_must_match_its_key(tmp_path):
    first, own = load_identity(OpcUa(), tmp_path), tmp_path / "opcua.pem"
    assert load_identity(OpcUa(), tmp_path).thumbprint == first.thumbprint
    assert own.stat().st_mode & 0o077 == 0
    other = own.rename(tmp_path / "other.pem")
    load_identity(OpcUa(), tmp_path)
    with pytest.raises(InputError, match="is not the RSA key of"):
        load_identity(OpcUa(cert_file=own, key_file=other), tmp_path)


def test_an_empty_password_is_refused(tmp_path):
    (tmp_path / "secret").write_text("\n")
    with pytest.raises(InputError, match="the password is empty"):
        Logins(OpcUa(users={"plc": {"password_file": tmp_path / "secret"}}))
