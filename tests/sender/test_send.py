import asyncio
import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest

from harness.client import Client
from harness.programs import NIRSTREAM, Mosquitto, Program, free_port, nirstream, wait_until
from harness.rig import Rig
from nirstream.config.schema import Config
from nirstream.errors import InputError
from nirstream.formats.table import read_table
from nirstream.sender import watching
from nirstream.sender.destination import find_destination
from nirstream.service.mqtt.broker import Broker
from nirstream.service.mqtt.simple_client import connected
from nirstream.simulator.demo import _broker as embedded_broker

TOPIC = "nirstream/belt/spectrum"


def scan_text(fat):
    return f"nm,absorbance\n1000,{fat / 100}\n1100,0.5\n1200,0.6\n1300,0.7\n"


@pytest.fixture
def scans(tmp_path):
    (tmp_path / "scans").mkdir()
    return tmp_path / "scans"


def arguments(scans, port, *more):
    where = "--line", "belt", "--host", "127.0.0.1", "--port", port
    return ["send", scans, *where, "--state-dir", scans.parent / "record", "--settle", 0.1, *more]


def test_real_opus_files_reach_the_broker_each_once(tmp_path, scans, data_dir):
    names = ["BF_lo_01_soil_cal.1", "issue82_Opus_test.0", "test_spectra.0"]
    for name in names:
        shutil.copy(data_dir / "files" / name, scans)
    with Mosquitto(tmp_path) as broker, Client(broker.port, TOPIC) as client:
        assert "Sent 3 spectra" in nirstream(*arguments(scans, broker.port)).stdout
        assert "Sent 0 spectra" in nirstream(*arguments(scans, broker.port)).stdout
        renamed = (scans / names[0]).rename(scans / f"done_{names[0]}")
        assert "Sent 0 spectra" in nirstream(*arguments(scans, broker.port)).stdout
        renamed.rename(scans / names[0])
        client.send(TOPIC, {"id": "end"})
        wait_until(lambda: client.last(TOPIC)["id"] == "end")
    assert [message["id"] for message in client.on(TOPIC)] == [*names, "end"]
    for message in client.on(TOPIC)[:-1]:
        table = read_table(scans / message["id"])
        assert np.array_equal([message["axis"], message["values"]], [table.axis, *table.spectra])


def test_a_watched_folder_is_sent_once_over_restarts_of_the_sender_and_the_broker(tmp_path, scans):
    def ids():
        return [message["id"] for message in client.on(TOPIC)]

    def drop(name, fat):
        (scans / name).write_text(scan_text(fat))

    def until_sent(name, times=1):
        wait_until(lambda: sender.log.count(f"{name}: 1 spectrum") == times)

    with Mosquitto(tmp_path) as broker, Client(broker.port, TOPIC, client_id="test") as client:
        command = [*NIRSTREAM, *arguments(scans, broker.port, "--watch")]
        with Program(command, tmp_path / "log") as sender:
            (scans / "broken.csv").write_text("not a spectrum\n")
            drop("a.csv", 21)
            until_sent("a.csv")
            sender.stop(signal.SIGKILL)
            os.utime(scans / "a.csv")
            drop("b.csv", 22)
            sender.start()
            until_sent("b.csv")
            wait_until(lambda: "b.csv" in ids())
            client.send("flush", b"")  # so the broker has the acknowledgement of b.csv
            broker.stop()
            drop("c.csv", 23)
            wait_until(lambda: "The files wait" in sender.log)
            broker.start()
            until_sent("c.csv")
            drop("a.csv", 24)
            wait_until(lambda: len(ids()) >= 4)
    assert ids() == ["a.csv", "b.csv", "c.csv", "a.csv"]
    assert sender.log.count("not sent") == 2
    assert "Traceback" not in sender.log

    rig = Rig()
    assert rig.send("spectrum", *client.on(TOPIC), client.on(TOPIC)[-1]) == []
    assert [(r["seq"], round(r["values"]["fat"])) for r in rig.results()] == [
        (seq, 20 + seq) for seq in (1, 2, 3, 4)
    ]


def test_what_the_broker_refuses_is_an_error_and_is_sent_later(tmp_path, scans):
    (scans / "table.csv").write_text("id,1000,1100,1200\nS1,0.2,0.5,0.6\nS2,0.3,0.5,0.6\n")
    (acl := tmp_path / "acl").write_text("topic read #\n")
    with Mosquitto(tmp_path, f"acl_file {acl}") as broker:
        done = nirstream(*arguments(scans, broker.port), check=False)
        assert f"refuses messages on {TOPIC}: Not authorized" in done.stderr
        acl.write_text("topic readwrite #\n")
        broker.stop()
        broker.start()
        with Client(broker.port, TOPIC) as client:
            nirstream(*arguments(scans, broker.port))
            wait_until(lambda: len(client.on(TOPIC)) == 2)
    assert [message["id"] for message in client.on(TOPIC)] == ["table.csv/S1", "table.csv/S2"]


def test_files_wait_until_somebody_listens_and_keep_their_quantity(tmp_path, scans):
    for name in "ab":
        (scans / f"{name}.csv").write_text(scan_text(21).replace("absorbance", "reflectance"))
    with Mosquitto(tmp_path) as broker:
        done = nirstream(*arguments(scans, broker.port), check=False)
        assert (done.returncode, done.stderr.count(f"nobody subscribes to {TOPIC}")) == (1, 1)
        with Client(broker.port, TOPIC) as client:
            assert "Sent 2" in nirstream(*arguments(scans, broker.port)).stdout
            assert "Sent 2" in nirstream(*arguments(scans, broker.port, "--again")).stdout
            wait_until(lambda: len(client.on(TOPIC)) == 4)
    assert [message["quantity"] for message in client.on(TOPIC)] == ["reflectance"] * 4


def test_a_file_waits_until_it_is_complete(scans, monkeypatch):
    def ready_at(second):
        monkeypatch.setattr(watching, "monotonic", lambda: second)
        watcher.look()
        return [list(scan.values) for _, found in watcher.ready() for scan in found]

    watcher = watching.Watcher([scans], None, 2, lambda _: False)
    whole = scan_text(20).replace("0.7", "0.75")
    (scans / "a.csv").write_text(whole[:-2])  # within its last number
    assert ready_at(0) == ready_at(1) == ready_at(9) == []
    (scans / "a.csv").write_text(whole)
    assert ready_at(10) == ready_at(11) == []
    assert (ready_at(12), ready_at(13)) == ([[0.2, 0.5, 0.6, 0.75]], [])

    (scans / "b.csv").write_text(whole.removesuffix("1300,0.75\n"))
    assert ready_at(20) == ready_at(29) == []
    assert ready_at(30) == [[0.2, 0.5, 0.6]]


def test_a_broker_without_mqtt_5_is_served_too():
    async def send():
        mqtt = {"port": free_port()}
        config = Config.model_validate({"mqtt": mqtt, "lines": {"belt": {"model": "none"}}})
        async with embedded_broker(config), connected(Broker(config.mqtt)) as client:
            await client.subscribe(TOPIC)
            await client.deliver(TOPIC, b"scan")
            return (await anext(client.messages)).payload

    assert asyncio.run(send()) == b"scan"


def test_a_password_does_not_cross_the_network_in_the_clear_unasked(tmp_path):
    mqtt = {"host": "nir.plant.example", "username": "a", "password_file": tmp_path / "secret"}
    with pytest.raises(InputError, match="give --tls, or accept that with --no-tls"):
        find_destination(mqtt, "belt", None)


def test_it_needs_no_module_that_windows_lacks(tmp_path, scans):
    (scans / "a.csv").write_text(scan_text(20))
    # The standard library is loaded first, as it has its own ways on each system.
    script = (
        "import asyncio, sys, time; del time.clock_gettime;"
        "sys.modules.update(dict.fromkeys(['fcntl', 'pwd', 'grp', 'resource']));"
        "from nirstream.cli.main import main; main()"
    )
    with Mosquitto(tmp_path) as broker, Client(broker.port, TOPIC):
        for words, said in (["--help"], "send"), (arguments(scans, broker.port), "Sent 1 spectrum"):
            command = [sys.executable, "-c", script, *map(str, words)]
            assert said in subprocess.check_output(command, text=True)
