"""The commands and the API by which people work with a running line."""

import json
import stat
import time

from harness.models import TECATOR, plain_model, plain_spectrum, tecator
from harness.programs import Daemon, http, wait_until
from nirstream import save_model


def scan(daemon, client, *sample_ids):
    count = len(client.on("nirstream/belt/result")) + len(sample_ids)
    for sample_id in sample_ids:
        client.send("nirstream/belt/spectrum", {"sample_id": sample_id, "values": plain_spectrum()})
    wait_until(lambda: len(client.on("nirstream/belt/result")) == count)
    return client.last("nirstream/belt/result")


def test_lab_values_come_by_command_http_and_import_with_or_without_the_daemon(
    daemon, client, tmp_path
):
    scan(daemon, client, "A", "B", "=C", "D")
    assert (
        "paired with the prediction 20"
        in daemon.cli("lab", "add", "fat=21", "--sample-id", "A").stdout
    )
    answer = daemon.post("/api/lines/belt/lab", {"sample_id": "B", "values": {"fat": 210}})
    assert answer == (200, {"outcome": "fat held as a likely typing error"})

    daemon.stop()
    (tmp_path / "lims.csv").write_text("Sample ID;Fat (%)\n=C;19,5\nD;<0,1\nZ;20\n")
    assert (
        "1 held, 2 paired, 1 unpaired" in daemon.cli("lab", "import", tmp_path / "lims.csv").stdout
    )
    listed = daemon.cli("lab", "list").stdout.splitlines()
    assert "held" in listed[1]
    assert "a likely typing error" in listed[1]
    assert "no spectrum or sample event" in listed[2]
    daemon.cli("lab", "confirm", "--sample-id", "B")
    pairs = [(row["sample_id"], row["residual"]) for row in daemon.export("pairs")]
    assert pairs == [("A", "1.0"), ("B", "190.0"), ("'=C", "-0.5")]


def test_alarms_are_shown_and_acknowledged_and_models_switched_on_the_record(
    daemon, client, tmp_path
):
    scan(daemon, client, *"ABC")
    for name in "ABC":
        client.send("nirstream/belt/lab", {"sample_id": name, "values": {"fat": 23}})
    wait_until(lambda: daemon.metric("window_pairs") == 3)
    status = daemon.cli("status").stdout
    assert "belt: out of specification" in status
    assert "residual_drift on belt fat: critical, active" in status
    daemon.cli("alarm", "acknowledge", "residual_drift", "--by", "night shift")
    topic = "nirstream/belt/alarm/residual_drift/_/fat"
    wait_until(lambda: client.last(topic)["state"] == "acknowledged")

    save_model(plain_model(intercept=3), tmp_path / "new.json")
    daemon.cli("model", "activate", tmp_path / "new.json", "--by", "lab", "--why", "bias of 3")
    assert scan(daemon, client, "D")["values"] == {"fat": 23}
    daemon.cli("model", "rollback", "--by", "lab")
    assert scan(daemon, client, "E")["values"] == {"fat": 20}
    assert [(row["action"], row["by"], row["why"]) for row in daemon.export("audit")][-3:] == [
        ("acknowledge", "night shift", ""),
        ("activate", "lab", "bias of 3"),
        ("rollback", "lab", ""),
    ]


def test_a_change_needs_the_token_and_another_site_can_read_nothing(daemon):
    path, command = "/api/lines/belt/commands", {"command": "state", "maintenance": True}
    for headers in {}, {"Authorization": "Bearer wrong"}:
        assert http(daemon.url + path, json.dumps(command).encode(), headers)[0] == 401
    assert http(daemon.url + "/api/status", headers={"Host": "rebound.example"})[0] == 421
    assert stat.S_IMODE((daemon.state_dir / "token").stat().st_mode) == 0o600
    assert daemon.status()["lines"][0]["state"] == "measuring"

    assert daemon.post(path, command) == (200, {"outcome": "Now maintenance is on"})
    assert daemon.post(path, {"command": "explode"})[0] == 400
    assert daemon.post(path, command | {"why": "x" * 1_000_000})[0] == 413
    assert daemon.post("/api/lines/chute/commands", command)[0] == 404


def test_check_shows_whether_what_arrives_fits(daemon, client):
    client.send("nirstream/belt/state", {"belt": "half"}, retain=True)
    done = daemon.cli("check", "--listen", "0.5", check=False)
    assert "1 DO NOT FIT: belt must be loaded or empty" in done.stdout
    assert "NO SPECTRA" in done.stdout
    assert "accepts the connection" in daemon.cli("check", "--broker").stdout


def test_simulate_plays_a_table_with_its_lab_values_and_faults(tmp_path, broker):
    model, test = tecator()
    save_model(model, tmp_path / "fat.json")
    with Daemon(tmp_path, broker.port, {"belt": {"model": "fat.json"}}) as daemon:
        started = time.time()
        play = "--rows", "split=test", "--rate", "200", "--lab", "fat", "--fault", "lab-bias=10"
        daemon.cli("simulate", TECATOR, *play)
        wait_until(lambda: daemon.metric("lab_messages_total") == len(test))
        assert daemon.metric("alarm_active", alarm="residual_drift") == 1
        assert daemon.metric("last_spectrum_timestamp_seconds") > started
        predictions = [float(row["fat"]) for row in daemon.export("results")]
        assert abs(predictions - model.predict(test.spectra)[:, 0]).max() < 0.01


def test_a_collecting_line_gets_the_simulators_axis_and_check_names_its_first_model(
    tmp_path, broker
):
    model, test = tecator()
    with Daemon(tmp_path, broker.port, {"belt": {"collect": ["fat"]}}) as daemon:
        daemon.cli("simulate", TECATOR, "--rows", "split=test", "--rate", "200", "--lab", "fat")
        wait_until(lambda: daemon.metric("lab_messages_total") == len(test))
        assert ",850,852.02," in daemon.cli("export", "samples").stdout
        save_model(model, tmp_path / "fat.json")
        daemon.cli("model", "activate", tmp_path / "fat.json")
        assert f"belt: model {model.id}, fat" in daemon.cli("check").stdout


def test_a_standard_is_checked_by_command_and_by_the_api_on_the_record(daemon, client):
    def scan_tile(film):
        count = len(client.on("nirstream/belt/result")) + 1
        client.send("nirstream/belt/spectrum", {"values": [0.8 + film, 0.8, 0.81, 0.82]})
        wait_until(lambda: len(client.on("nirstream/belt/result")) == count)

    daemon.cli("standard", "begin", "tile")
    scan_tile(0)
    for standard in "", "tile":
        daemon.post("/api/lines/belt/commands", {"command": "state", "standard": standard})
    scan_tile(0.02)
    daemon.cli("standard", "end")
    assert scan(daemon, client, "A")["health"] == "out_of_specification"
    assert "fat +2 (limit 0.5" in daemon.cli("status").stdout
    daemon.cli("standard", "baseline", "--why", "a new tile")
    assert scan(daemon, client, "B")["health"] == "maintenance_required"
    assert [row["outcome"] for row in daemon.export("checks")] == ["baseline", "failed", "baseline"]
    assert daemon.export("audit")[-1]["why"] == "a new tile"
