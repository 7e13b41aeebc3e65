import pytest

from harness.client import Client
from harness.models import plain_model
from harness.programs import Daemon, Mosquitto
from nirstream.formats.model_file import save_model


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as broker:
        yield broker


@pytest.fixture
def model_path(tmp_path):
    save_model(plain_model(), tmp_path / "plain.json")
    return tmp_path / "plain.json"


@pytest.fixture
def daemon(tmp_path, broker, model_path):
    """The line `belt`, with the plain model and every default."""
    with Daemon(tmp_path, broker.port, {"belt": {"model": model_path}}) as daemon:
        yield daemon
    assert "Traceback" not in daemon.log, daemon.log


@pytest.fixture
def client(broker):
    with Client(broker.port, "nirstream/#", client_id="test") as client:
        yield client
