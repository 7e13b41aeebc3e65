"""No one client, name or command keeps the daemon from the others."""

import json
import signal
import socket
import subprocess
from contextlib import ExitStack

from harness.faults.load import footprint
from harness.models import plain_model, plain_spectrum
from harness.programs import NIRSTREAM, Daemon, http, wait_until
from nirstream.formats.model_file import encode_model, save_model


def test_idle_connections_shut_nobody_out(daemon):
    with ExitStack() as stack:
        for _ in range(600):
            stack.enter_context(socket.create_connection(("127.0.0.1", daemon.port)))
        assert http(daemon.url + "/healthz")[0] == 200
        assert footprint(daemon).handles < 400


def test_a_name_that_no_topic_can_hold_stops_no_publishing(tmp_path, broker, client):
    content = json.loads(encode_model(plain_model()))
    content["model"]["analytes"][0]["name"] = name = "fat\uffff"
    (tmp_path / "fat.json").write_text(json.dumps(content))
    with Daemon(tmp_path, broker.port, {"belt": {"model": "fat.json"}}):
        client.send("nirstream/belt/spectrum", {"sample_id": "A", "values": plain_spectrum()})
        client.send("nirstream/belt/lab", {"sample_id": "A", "values": {name: 220}})
        wait_until(lambda: client.on("nirstream/belt/alarm/lab_held/_/fat%EF%BF%BF"))


def test_commands_at_once_without_a_daemon_all_work_and_name_their_real_user(
    tmp_path, model_path, monkeypatch
):
    daemon = Daemon(tmp_path, 1, {"belt": {"model": model_path}})
    monkeypatch.setenv("SUDO_USER", "shift2")
    command = [*NIRSTREAM, "lab", "add", "fat=20", "--by", "the lab", "-c", daemon.config_path]
    running = [subprocess.Popen([*command, "--sample-id", id]) for id in "ABC"]
    assert [process.wait(120) for process in running] == [0, 0, 0]
    entries = [row for row in daemon.export("audit") if row["action"] == "lab"]
    assert [(row["by"], row["user"].split()[0]) for row in entries] == [("the lab", "shift2")] * 3


def test_check_and_a_reload_refuse_what_the_past_forbids_and_say_how_to_go_on(daemon, model_path):
    save_model(plain_model(names=("Fett",)), model_path)
    assert "does not predict fat" in daemon.cli("check", check=False).stderr
    daemon.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "--allow-change" in daemon.status()["reload_error"])
    daemon.cli("model", "activate", model_path, "--allow-change")
    daemon.post("/api/lines/belt/lab", {"sample_id": "A", "values": {"Fett": 20}})

    daemon.config["lines"] = {"belt1": daemon.config["lines"]["belt"]}
    daemon.write_config()
    assert "Stop it first" in daemon.cli("line", "rename", "belt", "belt1", check=False).stderr
    daemon.stop()
    assert "line rename belt belt1" in daemon.cli("run", check=False).stderr
    daemon.cli("line", "rename", "belt", "belt1")
    assert [row["line"] for row in daemon.export("lab")] == ["belt1"]
    daemon.cli("check")
