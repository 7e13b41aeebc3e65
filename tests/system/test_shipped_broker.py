"""The shipped Mosquitto configuration lets each user do its part only, and drops nothing."""

import re
import signal
import subprocess
import time

import pytest

from harness.client import Client
from harness.models import plain_spectrum
from harness.programs import Daemon, need, wait_until
from harness.shipped import DEPLOY, ShippedBroker, login

SPECTRUM = "nirstream/belt/spectrum"


@pytest.fixture
def broker(tmp_path):
    with ShippedBroker(tmp_path) as broker:
        yield broker


@pytest.fixture
def daemon(tmp_path, broker, model_path):
    mqtt = dict(zip(("username", "password"), login("nirstream"), strict=True))
    with Daemon(tmp_path, broker.port, {"belt": {"model": model_path}}, mqtt=mqtt) as daemon:
        yield daemon


def spectrum(number):
    return {"id": str(number), "time": time.time(), "seq": number, "values": plain_spectrum()}


@pytest.mark.parametrize("tls", [False, True])
@pytest.mark.parametrize("options", [[], ["-u", "instrument", "-P", "mistyped"]])
def test_broker_refuses_a_client_without_a_valid_login(broker, options, tls):
    port = [str(broker.tls_port), "--cafile", broker.certificate] if tls else [str(broker.port)]
    command = [need("mosquitto_pub", "mosquitto-clients"), "-h", "127.0.0.1", "-p", *port]
    done = subprocess.run(
        [*command, "-t", SPECTRUM, "-n", *options], capture_output=True, text=True
    )
    assert "not authorised" in done.stderr


def test_each_user_can_write_its_own_topics_and_no_others(broker):
    allowed = {
        "nirstream": {"result", "health", "alarm/rmse_high/_/fat"},
        "instrument": {"spectrum", "state"},
        "lab": {"lab", "sample"},
        "control": {"state", "sample"},
        "viewer": set(),
    }
    expected = {
        (f"nirstream/belt/{kind}", user.encode()) for user in allowed for kind in allowed[user]
    }
    with Client(broker.port, "#", login=login("viewer")) as viewer:
        for user in allowed:
            with Client(broker.port, login=login(user)) as client:
                for kind in set().union(*allowed.values()):
                    client.send(f"nirstream/belt/{kind}", user.encode())
        with Client(broker.port, login=login("lab")) as client:
            client.send("nirstream/end/lab", {})
        wait_until(lambda: viewer.on("nirstream/end/lab"))
    assert set(viewer.received[:-1]) == expected


def test_daemon_is_allowed_all_that_it_needs(broker, daemon):
    with (
        Client(broker.port, "nirstream/#", login=login("control")) as control,
        Client(broker.port, login=login("instrument")) as instrument,
    ):
        for number in 1, 5:
            instrument.send(SPECTRUM, spectrum(number))
        wait_until(lambda: control.on("nirstream/belt/alarm/data_gap/_/_"))
        wait_until(lambda: control.on("nirstream/belt/health"))
        assert wait_until(lambda: control.last("nirstream/belt/result"))["live"]
        assert control.last(f"nirstream/_daemon/{daemon.status()['id']}")["state"] == "online"
        assert not control.on(SPECTRUM)
    # Only an echo that has come back makes the lag smaller.
    lags = []
    wait_until(lambda: lags.append(daemon.metric("lag_seconds")) or lags[-1] < max(lags))


def test_largest_message_that_the_broker_takes_gets_a_result(broker, daemon):
    settings = (DEPLOY / "mosquitto/nirstream.conf").read_text()
    limit = int(re.search(r"^max_packet_size (\d+)", settings, re.M)[1])
    with Client(broker.port, login=login("instrument")) as instrument:
        instrument.send(SPECTRUM, bytes(limit - 100))
    wait_until(lambda: daemon.metric("spectra_total", status="rejected") == 1)


def test_long_queue_at_any_qos_survives_a_crash_of_the_broker_after_its_next_save(broker, daemon):
    daemon.stop()
    with Client(broker.port, login=login("instrument")) as instrument:
        for number in range(1500):
            instrument.send(SPECTRUM, spectrum(number), wait=False)
        instrument.send(SPECTRUM, spectrum(1500))
        instrument.paho.publish(SPECTRUM, '{"id": "at QoS 0"}', qos=0).wait_for_publish(20)
    wait_until(lambda: broker.saved.exists() and b"at QoS 0" in broker.saved.read_bytes())
    broker.stop(signal.SIGKILL)
    broker.start()
    with Client(broker.port, login=login("instrument")) as instrument:
        instrument.send(SPECTRUM, spectrum(1501))
    daemon.start()
    wait_until(lambda: daemon.metric("spectra_total") == 1503)
    assert daemon.metric("alarm_active", alarm="data_gap") == 0
