"""The main job, with the real daemon and real Mosquitto."""

import csv
import io
import signal
import struct
import sys
import time

import numpy as np
import pytest

from harness.client import Client
from harness.models import plain_model, plain_spectrum
from harness.programs import (
    Daemon,
    Mosquitto,
    Program,
    free_port,
    http,
    nirstream,
    wait_until,
)
from nirstream import save_model
from nirstream.formats.table import read_table

SPECTRUM, LAB, RESULT = (f"nirstream/belt/{kind}" for kind in ("spectrum", "lab", "result"))


def send_pair(client, name, residual):
    now = time.time()
    client.send(SPECTRUM, {"id": name, "time": now, "sample_id": name, "values": plain_spectrum()})
    client.send(LAB, {"sample_id": name, "time": now, "values": {"fat": 20 + residual}})


def test_corn_is_scored_as_predict_does_and_another_instrument_raises_drift(
    tmp_path, data_dir, broker, client
):
    m5, model = data_dir / "sets/corn_m5.csv.gz", tmp_path / "oil.json"
    nirstream("fit", m5, "--rows", "split=train", "--target", "oil", "-o", model)
    printed = nirstream("predict", model, m5, "--rows", "split=test").stdout
    expected = np.array([float(row["oil"]) for row in csv.DictReader(io.StringIO(printed))])

    def play(path, count=None):
        table = read_table(path)
        table = table.take(table.matches("split", ["test"]))
        for id, values, oil in list(
            zip(table.ids, table.spectra, table.numbers("oil"), strict=True)
        )[:count]:
            sample_id = f"{path.name} {id}"  # both instruments' tables number their rows alike
            client.send(SPECTRUM, {"sample_id": sample_id, "values": values.tolist()})
            client.send(LAB, {"sample_id": sample_id, "values": {"oil": oil}})
        return table.numbers("oil")

    with Daemon(tmp_path, broker.port, {"belt": {"model": model}}) as daemon:
        residuals = (play(m5) - expected)[-20:]
        wait_until(
            lambda: daemon.metric("lab_messages_total") == len(client.on(RESULT)) == len(expected)
        )
        assert [result["values"]["oil"] for result in client.on(RESULT)] == expected.tolist()
        assert daemon.metric("rmse", analyte="oil") == pytest.approx(np.sqrt(np.mean(residuals**2)))
        assert daemon.metric("bias", analyte="oil") == pytest.approx(residuals.mean())
        assert [float(row["residual"]) for row in daemon.export("pairs")][
            -20:
        ] == residuals.tolist()
        assert daemon.export("alarms") == []

        play(data_dir / "sets/corn_mp5.csv.gz", 5)
        wait_until(lambda: client.last("nirstream/belt/alarm/residual_drift/_/oil").get("active"))
        assert daemon.metric("alarm_active", alarm="residual_drift") == 1


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_a_kill_in_mid_stream_loses_no_spectrum_lab_value_or_alarm(
    tmp_path, broker, client, model_path, protocol
):
    lines = {"belt": {"model": model_path}}
    with Daemon(tmp_path, broker.port, lines, mqtt={"protocol": protocol}) as daemon:
        for n in range(300):
            if n == 150:
                daemon.stop(signal.SIGKILL)
            send_pair(client, f"s{n}", 3)
        daemon.start()
        wait_until(lambda: len({result["id"] for result in client.on(RESULT)}) == 300)
        wait_until(lambda: len(daemon.export("pairs")) == 300)
        assert [row["id"] for row in daemon.export("results")] == [f"s{n}" for n in range(300)]
        assert [row["alarm"] for row in daemon.export("alarms")] == ["residual_drift", "rmse_high"]
        assert not any(result["live"] for result in client.on(RESULT) if result["id"] == "s299")
        send_pair(client, "new", 3)
        assert wait_until(lambda: [r for r in client.on(RESULT) if r["id"] == "new"])[0]["live"]


def test_it_waits_for_the_broker_serves_several_lines_and_stops_cleanly(tmp_path, model_path):
    broker = Mosquitto(tmp_path)
    lines = {"belt": {"model": model_path}, "chute": {"model": model_path, "format": "float32"}}
    daemon = Daemon(tmp_path, broker.port, lines)
    daemon.ready = lambda: http(daemon.url + "/healthz")[0] == 200
    with daemon:
        assert http(daemon.url + "/readyz")[0] == 503
        with broker, Client(broker.port, "nirstream/#") as client:
            wait_until(lambda: http(daemon.url + "/readyz")[0] == 200)
            client.send(SPECTRUM, b"junk")
            client.send("nirstream/chute/spectrum", struct.pack("<4f", *plain_spectrum(25)))
            wait_until(lambda: client.on(RESULT) and client.on("nirstream/chute/result"))
            assert client.last("nirstream/chute/result")["values"] == {"fat": 25}
            assert daemon.metric("spectra_total", line="belt", status="rejected") == 1
            assert daemon.metric("prediction", line="chute") == 25
            assert daemon.metric("prediction", line="belt") is daemon.metric("rmse") is None
            assert daemon.metric("prediction_health") == daemon.metric("health", line="chute") == 1
            outlier = struct.pack("<4f", *plain_spectrum(25, outlier=True))
            client.send("nirstream/chute/spectrum", outlier)
            wait_until(lambda: daemon.metric("prediction_health") == 2)
            assert daemon.metric("health", line="chute") == 1

            topic = f"nirstream/_daemon/{daemon.status()['id']}"
            assert daemon.stop() == 0
            wait_until(lambda: client.last(topic)["state"] == "offline")
            assert client.last("nirstream/chute/health")["status"] == "failure"


def test_a_reload_changes_models_and_lines_and_a_bad_file_changes_nothing(
    daemon, client, model_path
):
    def reload(expected):
        count = daemon.log.count(expected)
        daemon.write_config()
        daemon.process.send_signal(signal.SIGHUP)
        wait_until(lambda: daemon.log.count(expected) > count and daemon.ready())

    def prediction(line):
        count = len(client.on(topic := f"nirstream/{line}/result"))
        client.send(f"nirstream/{line}/spectrum", plain_spectrum())
        return wait_until(lambda: client.on(topic)[count:])[0]["values"]["fat"]

    for name in "abc":
        send_pair(client, name, 3)
    alarm = "nirstream/belt/alarm/residual_drift/_/fat"
    wait_until(lambda: client.on(alarm))
    model_path.write_text('{"nirstream_model": 1, "mod')
    reload("reload refused")
    assert (prediction("belt"), daemon.metric("reload_failed")) == (20, 1)

    save_model(plain_model(intercept=5), model_path)
    daemon.config["lines"]["chute"] = {"model": model_path}
    reload("reloaded")
    assert (prediction("belt"), prediction("chute"), daemon.metric("reload_failed")) == (25, 25, 0)

    del daemon.config["lines"]["belt"]
    reload("reloaded")
    wait_until(lambda: client.last(alarm) is client.last("nirstream/belt/health") is None)


def test_check_tells_whether_the_daemon_took_a_valid_file(daemon):
    for keepalive_s, taken in ((20, False), (15, True)):
        daemon.config["mqtt"]["keepalive_s"] = keepalive_s
        daemon.write_config()
        daemon.process.send_signal(signal.SIGHUP)
        done = daemon.cli("check", "--reloaded", check=taken)
        assert ("a change to mqtt needs a restart" in done.stderr) != taken


def test_a_retained_signal_is_used_once_and_undoes_no_later_one(
    tmp_path, broker, client, model_path
):
    client.send("nirstream/belt/state", {"belt": "empty"}, retain=True)
    with Daemon(tmp_path, broker.port, {"belt": {"model": model_path}}) as daemon:
        wait_until(lambda: daemon.metric("line_state", state="empty"))
        client.send("nirstream/belt/state", {"belt": "loaded"})
        wait_until(lambda: daemon.metric("line_state", state="measuring"))
        daemon.stop()
        daemon.start()
        wait_until(lambda: daemon.metric("lag_seconds"))  # its echo came after the retained signal
        client.send(SPECTRUM, plain_spectrum())
        assert wait_until(lambda: client.on(RESULT))[0]["status"] == "ok"


OLD_BROKER = """
import asyncio, sys
from amqtt.broker import Broker

async def serve():
    listeners = {"default": {"type": "tcp", "bind": f"127.0.0.1:{sys.argv[1]}"}}
    await Broker({"listeners": listeners}).start()
    await asyncio.sleep(170)

asyncio.run(serve())
"""


def test_a_broker_without_mqtt_5_needs_no_setting(tmp_path, model_path):
    port = free_port()
    with (
        Program([sys.executable, "-c", OLD_BROKER, port], tmp_path / "broker.log"),
        Daemon(tmp_path, port, {"belt": {"model": model_path}}),
        Client(port, RESULT) as client,
    ):
        client.send(SPECTRUM, plain_spectrum())
        assert wait_until(lambda: client.on(RESULT))[0]["values"] == {"fat": 20}


def test_it_starts_with_a_kernel_cache_that_a_power_cut_left_empty(tmp_path, broker, model_path):
    cache = tmp_path / "cache"
    daemon = Daemon(
        tmp_path, broker.port, {"belt": {"model": model_path}}, {"NUMBA_CACHE_DIR": str(cache)}
    )
    with daemon:
        daemon.stop()
        assert daemon.log.count("INFO    compiling the kernel score,") == 1
        for file in cache.rglob("*.nb?"):
            file.write_bytes(b"")
        daemon.start()
    assert {bool(file.stat().st_size) for file in cache.rglob("*.nb?")} == {True}


def test_a_wrong_configuration_or_a_busy_port_stops_start_up_with_one_message(daemon, tmp_path):
    assert "another nirstream is using" in daemon.cli("run", check=False).stderr
    daemon.config["state_dir"] = tmp_path / "other"
    daemon.write_config()
    assert "cannot listen on 127.0.0.1" in daemon.cli("run", check=False).stderr
    daemon.config["lines"]["belt"]["window_s"] = -1
    daemon.write_config()
    message = daemon.cli("run", check=False).stderr
    assert "nirstream.yaml: lines.belt.window_s: expected greater than 0" in message
