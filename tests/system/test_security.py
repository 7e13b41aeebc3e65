"""TLS, client certificates and passwords, against real Mosquitto."""

import subprocess

import pytest

from harness.programs import Daemon, Mosquitto, free_port, make_certificate, need


@pytest.fixture
def secured(tmp_path, model_path):
    """Makes a daemon for a broker that wants TLS, a certificate and a password."""
    for name in "broker", "daemon":
        make_certificate(tmp_path, name)
    passwords, add_user = tmp_path / "passwords", need("mosquitto_passwd", "mosquitto")
    subprocess.run([add_user, "-c", "-b", passwords, "nir", "s3cret"], check=True)
    (tmp_path / "secret").write_text("s3cret\n")
    port = free_port()
    extra = (
        f"password_file {passwords}\nlistener {port} 127.0.0.1\nrequire_certificate true\n"
        f"cafile {tmp_path}/daemon.crt\n"
        f"certfile {tmp_path}/broker.crt\nkeyfile {tmp_path}/broker.key"
    )
    tls = {"ca_file": "broker.crt", "cert_file": "daemon.crt", "key_file": "daemon.key"}
    mqtt = {"username": "nir", "password_file": "secret", "tls": tls}
    with Mosquitto(tmp_path, extra):
        yield lambda **more: Daemon(
            tmp_path, port, {"belt": {"model": model_path}}, mqtt=mqtt | more
        )


def test_the_daemon_connects_with_a_certificate_and_a_password(secured):
    with secured() as daemon:
        assert daemon.metric("broker_connected") == 1
        assert "s3cret" not in daemon.log


def test_an_unknown_certificate_and_a_wrong_password_are_named(secured):
    untrusted = secured(tls=True).cli("check", "--broker", check=False)
    assert "certificate verify failed" in untrusted.stderr
    wrong = secured(password_file=None, password="guess").cli("check", "--broker", check=False)
    assert "Not authorized" in wrong.stderr
