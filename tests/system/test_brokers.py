"""Where brokers differ. `harness/brokers.py` says how to run these on others than Mosquitto."""

import time

import pytest

from harness.brokers import Aedes, RabbitMq
from harness.client import Client
from harness.faults.network import ForgetfulProxy
from harness.models import plain_spectrum
from harness.programs import Daemon, Mosquitto, http, wait_until

RESULT = "nirstream/belt/result"


@pytest.fixture(scope="module", params=[Mosquitto, RabbitMq, Aedes])
def any_broker(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("broker")) as broker:
        yield broker


@pytest.fixture
def reader(any_broker):
    with Client(any_broker.port, "nirstream/#") as client:
        yield client


def alarms(daemon):
    return {a["alarm"]: a["message"] for a in daemon.status()["lines"][0]["alarms"] if a["present"]}


def send(client, topic, ids):
    for id in ids:
        sent = client.send(topic, {"id": id, "values": plain_spectrum()}, wait=False)
    sent.wait_for_publish(60)


def results(client, count):
    wait_until(lambda: len({r["id"] for r in client.on(RESULT)}) >= count, 90, f"{count} results")
    return client.on(RESULT)


def test_a_backlog_without_times_is_never_live_and_what_follows_it_is(
    tmp_path, any_broker, reader, model_path
):
    with Daemon(tmp_path, any_broker.port, {"belt": {"model": model_path}}) as daemon:
        daemon.stop()
        send(reader, "nirstream/belt/spectrum", range(2000))
        daemon.start()
        assert sum(result["live"] for result in results(reader, 2000)) == 0
        wait_until(lambda: (daemon.metric("lag_seconds") or 9) < 3)
        send(reader, "nirstream/belt/spectrum", ["new"])
        assert results(reader, 2001)[-1]["live"]


def test_messages_that_waited_under_a_renamed_topic_are_taken(
    tmp_path, any_broker, reader, model_path
):
    line = {"model": model_path, "topics": {"spectrum": "old/scan", "lab": "old/lab"}}
    with Daemon(tmp_path, any_broker.port, {"belt": line}) as daemon:
        daemon.stop()
        send(reader, "old/scan", range(55))
        reader.send("old/lab", {"sample_id": "A", "values": {"fat": 20}})
        line["topics"] = {"spectrum": "new/scan"}
        daemon.write_config()
        daemon.start()
        assert {(r["status"], r["live"]) for r in results(reader, 55)} == {("ok", False)}
        wait_until(lambda: daemon.metric("lab_messages_total") == 1)
        assert daemon.export("refusals") == []


def test_messages_that_waited_for_a_renamed_line_are_taken(
    tmp_path, any_broker, reader, model_path
):
    lines = {"old": {"model": model_path}}
    with Daemon(tmp_path, any_broker.port, lines) as daemon:
        daemon.stop()
        send(reader, "nirstream/old/spectrum", range(55))
        lines["belt"] = lines.pop("old")
        daemon.write_config()
        daemon.cli("line", "rename", "old", "belt")
        daemon.start()
        assert {(r["status"], r["live"]) for r in results(reader, 55)} == {("ok", False)}
        assert "data_gap" not in alarms(daemon)


def test_a_dot_in_a_name_does_no_harm(tmp_path, any_broker, reader, model_path):
    line = {"model": model_path, "topics": {"result": RESULT}}
    with Daemon(tmp_path, any_broker.port, {"belt.1": line}) as daemon:
        started = time.monotonic()
        wait_until(
            lambda: daemon.metric("lag_seconds") < time.monotonic() - started, what="an echo"
        )
        send(reader, "nirstream/belt.1/spectrum", ["a"])
        assert [(r["status"], r["live"]) for r in results(reader, 1)] == [("ok", True)]


def test_a_broker_that_stops_acknowledging_results_is_noticed(
    tmp_path, any_broker, reader, model_path
):
    line = {"model": model_path, "alarms": {"broker_down": {"delay_s": 0}}}
    with (
        ForgetfulProxy(any_broker.port) as proxy,
        Daemon(tmp_path, proxy.port, {"belt": line}) as daemon,
    ):
        proxy.forgetting.set()
        send(reader, "nirstream/belt/spectrum", range(50))
        wait_until(lambda: "stopped acknowledging" in alarms(daemon).get("broker_down", ""), 60)
        assert (http(daemon.url + "/readyz")[0], daemon.metric("outbox_results")) == (503, 50)
        proxy.forgetting.clear()
        wait_until(lambda: daemon.ready() and daemon.metric("outbox_results") == 0, 60)
        assert len({result["id"] for result in results(reader, 50)}) == 50


def test_a_shorter_session_is_named_until_it_is_accepted(tmp_path, any_broker, model_path):
    daemon = Daemon(tmp_path, any_broker.port, {"belt": {"model": model_path}})
    limited = isinstance(any_broker, RabbitMq)
    assert ("for only 24 h" in daemon.cli("check", "--broker", check=not limited).stdout) == limited
    if limited:
        with daemon:
            wait_until(lambda: "for only 24 h" in alarms(daemon).get("broker_limited", ""))
        daemon.config["mqtt"]["session_expiry_h"] = 24
        daemon.write_config()
        daemon.cli("check", "--broker")


def test_a_broker_without_qos_1_or_retained_messages_works_and_is_named(tmp_path, model_path):
    with (
        Mosquitto(tmp_path, "max_qos 0\nretain_available false") as broker,
        Daemon(tmp_path, broker.port, {"belt": {"model": model_path}}) as daemon,
        Client(broker.port, RESULT) as client,
    ):
        client.paho.publish("nirstream/belt/spectrum", str(plain_spectrum()), qos=0)
        assert results(client, 1)[0]["values"] == {"fat": 20}
        wait_until(lambda: "broker_limited" in alarms(daemon))
        for text in (
            daemon.cli("status").stdout,
            daemon.cli("check", "--broker", check=False).stdout,
        ):
            assert "only QoS 0" in text
            assert "retains no messages" in text
